#!/usr/bin/env python3
"""Turns the times that `run.py --save` wrote into a Markdown table, on stdout, and a chart."""

import argparse
import csv
import statistics
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt

PEERS = {"torch": "PyTorch", "inductor": "`torch.compile`", "jax": "JAX", "ppcg-tuned": "PPCG, tuned"}


def table(times: dict[str, dict[str, float]], gains: dict[str, float]) -> str:
    rows = [["Kernel", "terrace", *PEERS.values(), "Over the best peer"], ["---"] * (len(PEERS) + 3)]
    for kernel, own in times.items():
        cells = [f"{own[who]:.4g}" if who in own else "" for who in ("terrace", *PEERS)]
        rows.append([f"`{kernel}`", *cells, f"{gains[kernel]:.2f}x" if kernel in gains else ""])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def draw(gains: dict[str, float], title: str, path: Path) -> None:
    kernels = sorted(gains, key=gains.__getitem__)
    figure, axes = plt.subplots(figsize=(7, 1 + len(kernels) / 4), layout="constrained")
    bars = axes.barh(kernels, [gains[kernel] - 1 for kernel in kernels], left=1, log=True)
    axes.bar_label(bars, [f"{gains[kernel]:.1f}x" for kernel in kernels], padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.set(title=title, xlabel="Times as fast as the best peer")
    axes.set_xlim(min(1, *gains.values()) / 1.6, max(1, *gains.values()) * 1.6)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(y=0.01)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path)
    parser.add_argument("chart", type=Path, help="the .svg or .png to write")
    options = parser.parse_args()
    rows = list(csv.DictReader(options.times.read_text().splitlines()))
    times: dict[str, dict[str, float]] = defaultdict(dict)
    for row in rows:
        times[row["kernel"]][row["peer"]] = float(row["ms"])
    peers = {kernel: [ms for who, ms in own.items() if who != "terrace"] for kernel, own in times.items()}
    gains = {kernel: min(others) / times[kernel]["terrace"] for kernel, others in peers.items() if others}
    if not gains:
        parser.error(f"{options.times} has no kernel with a peer")
    title = f"{rows[0]['gpu']}: {statistics.geometric_mean(gains.values()):.2f}x at the geometric mean"
    print(f"{title}. Times are in milliseconds.\n\n{table(times, gains)}")
    draw(gains, title, options.chart)


if __name__ == "__main__":
    main()
