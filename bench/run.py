#!/usr/bin/env python3
"""Builds, checks and times the suite beside its peers, and a sweep of matrix products beside cuBLAS.

run.py          on a GPU: large sizes, on device arrays
run.py check    on a GPU: the libraries at small sizes, on host arrays
run.py sim      without one: small sizes on the simulator, and each program through ptxas
"""

import argparse
import csv
import re
import statistics
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import measure
import suite
import sweep
from toolchain import Toolchain, architecture

FOLDERS = {"suite": suite.DEFAULT_FOLDER, "unseen": Path(__file__).parent / "unseen"}


@dataclass
class Row:
    name: str
    verdict: str = "ok"
    # How many times as fast as each peer.
    gains: dict[str, float] = field(default_factory=dict)
    # The milliseconds of terrace and of each peer.
    times: measure.Times = field(default_factory=dict)


def time_kernel(kernel: suite.Kernel, tools: Toolchain, live: bool) -> Row:
    if not (result := measure.gpu(kernel, tools.folder, live)):
        return Row(kernel.name, "WRONG")
    ms, times = result
    targets = csv.DictReader((Path(__file__).parent / "targets.csv").read_text().splitlines())
    target = "".join(f", H100 target {row['ms']:>5}" for row in targets if row["kernel"] == kernel.name)
    row = Row(kernel.name, f"ok {ms:9.3f} ms{target}   {measure.listed(times)}", times={"terrace": ms, **times})
    if times:
        row.gains["the best peer"] = min(times.values()) / ms
    if "ppcg-tuned" in times:
        row.gains["tuned PPCG"] = times["ppcg-tuned"] / ms
    return row


def suite_rows(kernels: list[suite.Kernel], tools: Toolchain, options: argparse.Namespace) -> Iterator[Row]:
    sources = [kernel.source.with_suffix(".mlir") for kernel in kernels]
    if options.mode != "sim":
        tools.build_libraries(sources, *["--offload=require"] * (options.mode == "check"))
    for kernel, source in zip(kernels, sources, strict=True):
        if options.mode == "time":
            yield time_kernel(kernel, tools, options.live)
        elif options.mode == "check":
            execute = partial(measure.through_library, kernel, str(tools.folder))
            yield Row(kernel.name, measure.check(kernel, execute, options.seed))
        else:
            yield Row(kernel.name, measure.check(kernel, partial(kernel.run, tools.simulator()), options.seed))
            yield Row(f"{kernel.name} ptxas", tools.assemble(source))


def sweep_rows(products: list[sweep.Product], tools: Toolchain, options: argparse.Namespace) -> Iterator[Row]:
    sources, timing = [product.write(tools.folder) for product in products], options.mode == "time"
    if options.mode == "sim":
        for product, source in zip(products, sources, strict=True):
            yield Row(product.name, sweep.simulate(product, source, tools.simulator()))
            yield Row(f"{product.name} ptxas", tools.assemble(source))
        return
    tools.build_libraries(sources, *["--offload=require"] * (not timing))
    for product, source in zip(products, sources, strict=True):
        arrays: sweep.Arrays = sweep.OnDevice() if timing else sweep.OnHost()
        for sizes in product.cases() if timing else sweep.SMALL:
            row = Row(f"{product.name} {'x'.join(map(str, sizes[not product.batched :]))}")
            if not (times := sweep.compare(product, sizes, tools.library(source), arrays, 15 if timing else 1)):
                row.verdict = "WRONG"
            elif timing:
                row.verdict, row.gains = (
                    f"ok {times[0]:9.3f} ms, cuBLAS {times[1]:9.3f}",
                    {"cuBLAS": times[1] / times[0]},
                )
            yield row


def report(rows: Iterator[Row]) -> list[Row]:
    """Prints each row as it comes, and then the gains over each peer."""
    done = []
    for row in rows:
        gain = "".join(f"{gain:6.2f}x " for gain in list(row.gains.values())[:1])
        print(f"{row.name:32} {gain}{row.verdict}", flush=True)
        done.append(row)
    for peer in dict.fromkeys(peer for row in done for peer in row.gains):
        gains = {row.name: row.gains[peer] for row in done if peer in row.gains}
        worst = min(gains, key=gains.__getitem__)
        print(f"geomean {statistics.geometric_mean(gains.values()):.2f}x {peer}, worst {gains[worst]:.2f}x ({worst})")
    return done


def save(rows: list[Row], path: Path) -> None:
    """In the form of peers.csv."""
    with path.open("w", newline="") as file:
        times = ([row.name, measure.card(), who, f"{ms:.4f}"] for row in rows for who, ms in row.times.items())
        csv.writer(file).writerows([["kernel", "gpu", "peer", "ms"], *times])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", nargs="?", choices=["time", "check", "sim"], default="time")
    parser.add_argument("--part", choices=[*FOLDERS, "sweep"], help="run only this")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="write suite.csv and unseen.csv, for chart.py")
    parser.add_argument("--only", metavar="REGEX", default=".*", help="the names to run, such as 'lu|f16_.*'")
    parser.add_argument("--terrace", default="terrace", help="the compiler")
    parser.add_argument("--arch", help="default: the GPU's, or sm_90a for sim")
    parser.add_argument("--live", action="store_true", help="time PyTorch and JAX again, even on an H100")
    parser.add_argument("--seed", type=int, help="check, sim: fix the suite's sizes and data")
    options = parser.parse_args()
    found = "sm_90a" if options.mode == "sim" else architecture()
    if not found:
        sys.exit("run.py: there is no GPU; `run.py sim` needs none")
    wanted = re.compile(options.only).fullmatch
    parts = {part: source for part, source in FOLDERS.items() if options.part in (None, part)}
    products = [product for product in sweep.products() if wanted(product.name) and options.part in (None, "sweep")]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        tools = Toolchain(options.terrace, options.arch or found, Path(folder))
        for part, source in parts.items():
            own = report(
                suite_rows([kernel for kernel in suite.kernels(source) if wanted(kernel.name)], tools, options)
            )
            if options.save and own:
                options.save.mkdir(parents=True, exist_ok=True)
                save(own, options.save / f"{part}.csv")
            rows += own
        rows += report(sweep_rows(products, tools, options))
    failed = sum(not row.verdict.startswith("ok") for row in rows)
    print(f"{len(rows) - failed} passed, {failed} failed")
    sys.exit(failed > 0 or not rows)


if __name__ == "__main__":
    main()
