#!/usr/bin/env python3
"""Check and time compiled kernels. LIBS is a folder that holds lib<kernel>.so for each.

measure.py run 'terrace run --target sim' [KERNEL...]   small sizes through the CLI, against the C twins
measure.py check LIBS [KERNEL...]   the same through the libraries, on host arrays
measure.py cpu LIBS [KERNEL...]     medium sizes, checked, beside clang -O3 and Polly in the same run
measure.py gpu LIBS [KERNEL...]     large sizes, device arrays, checked, beside the times in peers.csv
measure.py peers [KERNEL...]        time the PyTorch and JAX peers on this GPU
"""

import argparse
import csv
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import suite
from suite import Arguments, Kernel

# Milliseconds by peer.
Times = dict[str, float]

CLANG = (
    "clang-22 -O3 -march=native -fassociative-math -freciprocal-math -fno-signed-zeros -fno-math-errno -fveclib=libmvec"
)
CPU_PEERS = {
    "clang": CLANG,
    "polly": CLANG + " -mllvm -polly -mllvm -polly-parallel -mllvm -polly-vectorizer=stripmine -lgomp",
}


def median_ms(call: Callable[[], object], runs: int = 7) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        call()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def listed(times: Times) -> str:
    return " ".join(f"{name}={ms:.3f}" for name, ms in times.items())


def through_command(kernel: Kernel, command: str, args: Arguments) -> None:
    kernel.run(command.split(), args)


def through_library(kernel: Kernel, libs: str, args: Arguments) -> None:
    kernel.bind(Path(libs) / f"lib{kernel.name}.so", args)()


def check(kernel: Kernel, execute: Callable[[Arguments], None], seed: int | None) -> str:
    """The stated small size, and the same with each extent moved, so that no one size is special."""
    twin, rng, base = kernel.twin(), np.random.default_rng(seed), kernel.sizes("small")
    for sizes in (base, {k: max(1, v + int(rng.integers(-v // 2, v // 2 + 1))) for k, v in base.items()}):
        want = kernel.inputs(sizes, seed=int(rng.integers(1 << 30)))
        got = suite.copied(want)
        twin(want)
        try:
            execute(got)
        except subprocess.CalledProcessError:
            return f"FAILED at {sizes}"
        if wrong := [a for a in kernel.arrays if not suite.agrees(got[a], want[a])]:
            return f"WRONG in {wrong} at {sizes}"
    return "ok"


def cpu(kernel: Kernel, libs: Path) -> tuple[float, Times] | None:
    """Median milliseconds of the library and of each CPU peer, or None if the library's result is wrong."""
    twins = {name: kernel.twin(compiler) for name, compiler in CPU_PEERS.items()}
    want = kernel.inputs(kernel.sizes("medium"))
    got = suite.copied(want)
    call = kernel.bind(libs / f"lib{kernel.name}.so", got)
    call()
    twins["clang"](want)
    if not all(suite.agrees(got[a], want[a]) for a in kernel.arrays):
        return None
    return median_ms(call, 3), {name: median_ms(partial(twin, want), 3) for name, twin in twins.items()}


def peer_calls(kernel: Kernel, args: Arguments) -> Iterator[tuple[str, Callable[[], Any], list[str]]]:
    """For each backend that can express the kernel: its name, a timed call, and the names it writes."""
    import peers
    import unseen_peers  # noqa: F401

    if kernel.name not in peers.PEERS:
        return
    make, writes, backends = peers.PEERS[kernel.name]
    for b in backends:
        run = make(b, **{k: v for k, v in args.items() if k not in kernel.arrays})
        arrays = [b.take(args[a]) for a in kernel.arrays]

        def call(run: Any = run, arrays: Any = arrays, b: Any = b) -> Any:
            b.wait(result := run(*arrays))
            return result

        yield b.name, call, writes


def reference(kernel: Kernel, args: Arguments) -> Arguments:
    """The arrays after the kernel, from its last peer or else from its C twin."""
    import cupy

    for _, call, writes in list(peer_calls(kernel, args))[-1:]:
        return {**suite.copied(args), **{a: cupy.from_dlpack(v).copy() for a, v in zip(writes, call(), strict=True)}}
    host = {k: v.get() if k in kernel.arrays else v for k, v in args.items()}
    kernel.twin()(host)
    return {a: cupy.asarray(host[a]) for a in kernel.arrays}


def gpu(kernel: Kernel, libs: Path, live: bool) -> tuple[float, Times] | None:
    """Median milliseconds of a call on device arrays and of each peer, or None if its result is wrong."""
    import cupy

    args = kernel.inputs(kernel.sizes("large"), cupy, seed=time.time_ns() % (1 << 30))
    want, call = reference(kernel, args), kernel.bind(libs / f"lib{kernel.name}.so", args)
    cupy.cuda.runtime.deviceSynchronize()

    def timed() -> None:
        call()
        cupy.cuda.runtime.deviceSynchronize()

    timed()
    if not all(suite.agrees(args[a], want[a]) for a in kernel.arrays):
        return None
    rows = csv.DictReader((Path(__file__).parent / "peers.csv").read_text().splitlines())
    times = {r["peer"]: float(r["ms"]) for r in rows if r["kernel"] == kernel.name and r["gpu"] in card()}
    del want
    return median_ms(timed), times | peer_times(kernel, args, live or not times)


def card() -> str:
    import cupy

    return str(cupy.cuda.runtime.getDeviceProperties(0)["name"].decode())


def peer_times(kernel: Kernel, args: Arguments, wanted: bool = True) -> Times:
    return {name: median_ms(call) for name, call, _ in peer_calls(kernel, args)} if wanted else {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=["run", "check", "cpu", "gpu", "peers"])
    parser.add_argument("words", nargs="*")
    parser.add_argument("--kernels", type=Path, default=suite.DEFAULT_FOLDER)
    parser.add_argument("--live", action="store_true", help="gpu: time PyTorch and JAX again in this run")
    parser.add_argument("--seed", type=int, help="run, check: fix the sizes and the data")
    options = parser.parse_args()
    subject = "" if options.mode == "peers" else options.words.pop(0)
    libs = Path(subject)
    chosen, failed, over_best, over_ppcg = suite.kernels(options.kernels, options.words), 0, [], []
    execute = through_command if options.mode == "run" else through_library
    for kernel in chosen:
        if options.mode in ("run", "check"):
            verdict = check(kernel, partial(execute, kernel, subject), options.seed)
            failed += verdict != "ok"
        elif options.mode == "peers":
            import cupy

            verdict = listed(peer_times(kernel, kernel.inputs(kernel.sizes("large"), cupy)))
        elif result := cpu(kernel, libs) if options.mode == "cpu" else gpu(kernel, libs, options.live):
            ms, times = result
            verdict = f"{ms:10.3f} ms"
            if times:
                over_best.append(min(times.values()) / ms)
                over_ppcg += [times["ppcg-tuned"] / ms] if "ppcg-tuned" in times else []
                verdict += f" {over_best[-1]:6.2f}x best peer   {listed(times)}"
        else:
            verdict, failed = "WRONG", failed + 1
        print(f"{kernel.name:16} {verdict}", flush=True)
    for ratios, peer in ((over_ppcg, "tuned PPCG"), (over_best, "best peer")):
        if ratios:
            print(f"geomean {statistics.geometric_mean(ratios):.2f}x {peer}, worst {min(ratios):.2f}x")
    print(f"{len(chosen) - failed} passed, {failed} failed")
    sys.exit(failed > 0 or not chosen)


if __name__ == "__main__":
    main()
