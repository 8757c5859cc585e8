#!/usr/bin/env python3
"""Times `--target cpu` beside clang, Polly and OpenBLAS, and prints Markdown tables. It needs an idle machine."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import measure
import numpy as np
import suite

FURTHER = Path(__file__).parent / "further"
# The threads of OpenMP and of OpenBLAS spin for a while after their work, and would be in the next one's way.
SETTLING_SECONDS = 0.3


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def least_us(call: Callable[[], object], reset: Callable[[], None]) -> float:
    return 1e6 * min(timeit.repeat(call, setup=reset, number=1, repeat=200))


def small_times(kernel: suite.Kernel, library: Path) -> tuple[float, float]:
    """Microseconds of the library and of clang's code at the small size. Both include a call through ctypes."""
    inputs = kernel.inputs(kernel.sizes("small"))
    args = suite.copied(inputs)

    def reset() -> None:
        for name in kernel.arrays:
            np.copyto(args[name], inputs[name])

    ours, clang = kernel.bind(library, args), kernel.twin_binder(measure.CLANG)(args)
    return least_us(ours, reset), least_us(clang, reset)


def beside_compilers(kernels: list[suite.Kernel], folder: Path) -> bool:
    """Prints their table, and says whether all results were right."""
    header("Kernel", "terrace, ms", "clang", "Polly", "Gain", "Small: terrace, µs", "clang")
    gains, slowdowns = [], []
    for kernel in kernels:
        if not (result := measure.cpu(kernel, folder)):
            row(f"`{kernel.name}`", "WRONG", *[""] * 5)
            continue
        (ms, peers), small = result, small_times(kernel, folder / f"lib{kernel.name}.so")
        gains.append(min(peers.values()) / ms)
        slowdowns.append(small[0] / small[1])
        times = [f"{each:.1f}" for each in (ms, peers["clang"], peers["polly"])]
        row(f"`{kernel.name}`", *times, f"{gains[-1]:.1f}x", *(f"{us:.1f}" for us in small))
    if gains:
        print(f"\n{len(gains)} of {len(kernels)} are right.", end=" ")
        print(f"The geometric mean is {statistics.geometric_mean(gains):.2f}x, and the least gain {min(gains):.2f}x.")
        print(f"At the small sizes the worst takes {max(slowdowns):.2f} times as long as clang's.")
    return len(gains) == len(kernels)


def settled_ms(call: Callable[[], object]) -> float:
    time.sleep(SETTLING_SECONDS)
    return measure.median_ms(call, 21)


def beside_blas(kernel: suite.Kernel, folder: Path) -> None:
    args = kernel.inputs(kernel.sizes("medium"))
    a, b, c = args["A"], args["B"], args["C"]
    ours = settled_ms(kernel.bind(folder / f"lib{kernel.name}.so", args))
    blas = settled_ms(lambda: np.matmul(a, b, out=c))
    rates = [f"{2 * a.size * b.shape[1] / ms / 1e6:.0f}" for ms in (ours, blas)]
    row(f"`{kernel.name}`", *rates, f"{blas / ours:.0%}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=".*", help="a regular expression for the kernels' names")
    parser.add_argument("--terrace", default="terrace", help="the program to build with")
    options = parser.parse_args()
    every = [suite.kernels(folder) for folder in (suite.DEFAULT_FOLDER, FURTHER)]
    sets = [[kernel for kernel in kernels if re.fullmatch(options.only, kernel.name)] for kernels in every]
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{model[1] if model else 'Unknown processor'}, {len(os.sched_getaffinity(0))} cores")

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for kernel in sets[0] + sets[1]:
            source, library = kernel.source.with_suffix(".mlir"), folder / f"lib{kernel.name}.so"
            subprocess.run([options.terrace, "build", source, "--target=cpu", "-o", library], check=True)
        are_right = [beside_compilers(kernels, folder) for kernels in sets if kernels]
        if products := [kernel for kernel in sets[0] if kernel.name in ("dgemm", "sgemm")]:
            header("Kernel", "terrace, GFLOP/s", "OpenBLAS", "Share")
            for kernel in products:
                beside_blas(kernel, folder)
    return 0 if are_right and all(are_right) else 1


if __name__ == "__main__":
    sys.exit(main())
