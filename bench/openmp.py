#!/usr/bin/env python3
"""Times OpenMP target loops beside their affine versions, and split transfers beside blocking ones. Needs a GPU."""

import argparse
import ctypes
import importlib
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from measure import median_ms
from suite import DEFAULT_FOLDER, Kernel, address, copied, descriptor, entry
from toolchain import Toolchain, architecture

FOLDER = Path(__file__).parent / "openmp"
MOST_SLOWDOWN = 1.1
LEAST_SPEEDUP = 1.6
PROBE_ROUNDS = 1 << 20


def compare_kernel(tools: Toolchain, name: str, size: str, on_device: bool) -> bool:
    kernel = Kernel(DEFAULT_FOLDER / f"{name}.c")
    xp = importlib.import_module("cupy") if on_device else np
    inputs = kernel.inputs(kernel.sizes(size), xp)
    times, results = [], []
    for folder in (DEFAULT_FOLDER, FOLDER):
        library, arguments = tools.folder / f"lib{folder.name}_{name}.so", copied(inputs)
        tools.build(folder / f"{name}.mlir", library, "--offload=always")
        call = kernel.bind(library, arguments)
        call()
        results.append(copied(arguments))
        times.append(median_ms(call))
    agree = all(xp.allclose(results[0][array], results[1][array], rtol=1e-12) for array in kernel.arrays)
    ratio = times[1] / times[0]
    print(f"{name}: affine {times[0]:.3f} ms, OpenMP {times[1]:.3f} ms, {ratio:.2f}x{'' if agree else ', WRONG'}")
    return agree and ratio <= MOST_SLOWDOWN


def compare_transfers(split: Path, blocking: Path, name: str, elements: int) -> bool:
    data, result = np.ones(elements), np.ones(1)

    def call(library: Path, rounds: int) -> Callable[[], object]:
        arrays = [descriptor(address(array), array.shape) for array in (data, result)]
        return lambda: entry(library, name)(ctypes.c_int64(rounds), *arrays)

    transfer = median_ms(call(blocking, 0))
    rounds = PROBE_ROUNDS
    while (work := median_ms(call(blocking, rounds)) - transfer) < transfer / 2:
        rounds *= 2
    rounds = round(rounds * transfer / work)
    before, after = (median_ms(call(library, rounds)) for library in (blocking, split))
    print(f"{name}: transfer {transfer:.1f} ms, blocking {before:.1f} ms, split {after:.1f} ms, {before / after:.2f}x")
    return before / after >= LEAST_SPEEDUP


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terrace", default="terrace", help="the program to build with")
    parser.add_argument("--size", default="large", choices=["small", "medium", "large"], help="of the kernels' arrays")
    parser.add_argument("--host-arrays", action="store_true", help="time the kernels' transfers too; needs no CuPy")
    parser.add_argument("--megabytes", type=int, default=1024, help="of the transfer that is hidden")
    options = parser.parse_args()
    arch = architecture()
    if arch is None:
        parser.error("there is no GPU")
    with tempfile.TemporaryDirectory() as folder:
        tools = Toolchain(options.terrace, arch, Path(folder))
        met = [compare_kernel(tools, name, options.size, not options.host_arrays) for name in ("dgemm", "diffusion_2d")]
        split, blocking = tools.folder / "libsplit.so", tools.folder / "libblocking.so"
        tools.build(FOLDER / "overlap.mlir", split, "--offload=always")
        tools.build(FOLDER / "overlap.mlir", blocking, "--offload=always", "--blocking-transfers")
        names = ("enter_data", "nest_reads", "nest_writes")
        met += [compare_transfers(split, blocking, name, options.megabytes << 17) for name in names]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
