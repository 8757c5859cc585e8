#!/usr/bin/env python3
"""Times what a caller pays beside the kernels: a call on tiny matrices, and a cached `terrace.compile`.

Where there is no GPU, the mock driver of the tests stands in. Exits with 1 if a goal is missed.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from toolchain import architecture

ROOT = Path(__file__).resolve().parent.parent
MATMUL = ROOT / "examples/matmul.mlir"
MOST_CALL_MICROSECONDS = 10
MOST_COMPILE_MILLISECONDS = 20
# Each run is a new process, in which the driver has started, as it has in any program with arrays on a GPU.
FROM_PYTHON = """
import sys, time, timeit, numpy, terrace
terrace._machine.gpu_capability()
start = time.perf_counter()
matmul = terrace.compile(sys.argv[1], target=sys.argv[2]).matmul
compiled = time.perf_counter()
a, b, c = numpy.zeros((3, 4, 4), "float32")
print((compiled - start) * 1e3, sorted(timeit.repeat(lambda: matmul(a, b, c), number=100, repeat=21))[10] * 1e4)
"""


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def use_mock(folder: Path) -> None:
    output(
        "cc", "-O2", "-shared", "-fPIC", ROOT / "lit-tests/backend/Inputs/mock_cuda.c", "-o", folder / "libcuda.so.1"
    )
    (folder / "libcuda.so").symlink_to("libcuda.so.1")
    # The mock searches the environment in each of its functions.
    kept = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    os.environ.clear()
    os.environ.update(kept, LD_LIBRARY_PATH=str(folder), MOCK_CUDA_QUIET="1")


def from_c(terrace: str, target: str, folder: Path) -> dict[str, float]:
    on_gpu = ["-DON_GPU", "-l:libcuda.so.1"] if target == "cuda" else []
    output(terrace, "build", MATMUL, "--target", target, "-o", folder / "libmatmul.so")
    places = [f"-I{folder}", f"-L{folder}", f"-Wl,-rpath,{folder}"]
    output("cc", "-O2", ROOT / "bench/calls.c", *places, "-lmatmul", *on_gpu, "-o", folder / "calls")
    return {name: float(time) for name, time in map(str.split, output(folder / "calls").splitlines())}


def from_python(target: str) -> list[float]:
    """Milliseconds of a cached compile, and microseconds of a call on NumPy's arrays."""
    runs = [output(sys.executable, "-c", FROM_PYTHON, MATMUL, target).split() for _ in range(6)]
    return [statistics.median(map(float, times)) for times in zip(*runs[1:], strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("terrace", nargs="?", default=str(ROOT / "target/release/terrace"))
    terrace, has_gpu = parser.parse_args().terrace, architecture() is not None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not has_gpu:
            use_mock(folder)
        os.environ.update(PYTHONPATH=str(ROOT / "python"), TERRACE_PROGRAM=terrace, TERRACE_CACHE_DIR=f"{name}/cache")
        cpu, cuda = from_c(terrace, "cpu", folder), from_c(terrace, "cuda", folder)
        (cpu_compile, python_call), (cuda_compile, _) = from_python("cpu"), from_python("cuda")
    gpu = "cuda" if has_gpu else "cuda, mock driver"
    rows = [
        ("cpu", "terrace_call, whole", cpu["call"], "µs"),
        (gpu, "terrace_call, less an empty launch and its wait", cuda["call"] - cuda["launch_and_wait"], "µs"),
        (gpu, "terrace_queue, less an empty launch", cuda["queue"] - cuda["launch"], "µs"),
        ("cpu", "a call from Python, whole", python_call, "µs"),
        ("cpu", "a cached terrace.compile", cpu_compile, "ms"),
        (gpu, "a cached terrace.compile", cuda_compile, "ms"),
    ]
    missed = 0
    for target, what, time, unit in rows:
        goal = MOST_CALL_MICROSECONDS if unit == "µs" else MOST_COMPILE_MILLISECONDS
        missed += time >= goal
        print(f"{target:18} {what:48} {time:6.2f} {unit}  {'under' if time < goal else 'NOT UNDER'} {goal}")
    sys.exit(missed > 0)


if __name__ == "__main__":
    main()
