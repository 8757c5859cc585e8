#!/usr/bin/env python3
"""Compares the CPU time and peak memory of `terrace opt` and `mlir-opt` on generated functions."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

JOBS = {"parse, verify, print": [], "--canonicalize --cse": ["--canonicalize", "--cse"]}


def measure(command: list[str]) -> tuple[float, float]:
    """Returns the seconds of CPU time, user and system, and the peak resident memory in MB."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {shlex.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terrace", default="target/release/terrace opt")
    parser.add_argument("--mlir-opt", default="mlir-opt-22 --mlir-disable-threading")
    parser.add_argument("--megabytes", nargs="+", default=["5", "20", "50"])
    parser.add_argument("--runs", type=int, default=3, help="the least of this many runs counts")
    options = parser.parse_args()
    tools = [shlex.split(options.terrace), shlex.split(options.mlir_opt)]
    print("| Input | Job | terrace | mlir-opt | Speed | Memory |\n| --- | --- | --- | --- | --- | --- |")
    for megabytes in options.megabytes:
        with tempfile.NamedTemporaryFile(suffix=".mlir") as file:
            subprocess.run(
                [sys.executable, Path(__file__).with_name("functions.py"), megabytes], stdout=file, check=True
            )
            for job, flags in JOBS.items():
                runs = [[measure([*tool, file.name, *flags]) for tool in tools] for _ in range(options.runs)]
                ours, theirs = (min(results) for results in zip(*runs, strict=True))
                cells = [f"{seconds:.2f} s, {memory:.0f} MB" for seconds, memory in (ours, theirs)]
                ratios = f"{theirs[0] / ours[0]:.1f}x | {ours[1] / theirs[1]:.0%}"
                print(f"| {megabytes} MB | {job} | {' | '.join(cells)} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
