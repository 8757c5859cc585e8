"""Runs random affine programs on `interp` and on other targets, and checks that they agree bit for bit."""

import argparse
import importlib
import os
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path

from minimise import minimise

TIME_LIMIT_SECONDS = 60
OUT_OF_TIME = "out of time"
ILLEGAL_SCHEDULE = "the schedule breaks a dependence"
# The CPU's optimisations on programs of any size, with caches so small that these have several tiles: for each
# target, how many threads there are, and the options.
OPTIMISED = {
    "cpu-threads": (3, ["--cpu=avx512", "--l1-bytes=256", "--l2-bytes=4096"]),
    "cpu-alone": (1, ["--cpu=avx2", "--l1-bytes=512", "--l2-bytes=2048"]),
    "cpu-baseline": (2, ["--cpu=baseline", "--l1-bytes=128", "--l2-bytes=1024"]),
}
# What a suffix such as that of `sim-managed` adds to a target's options.
VARIANTS = {"sm_80": "--arch=sm_80", "managed": "--memory=managed", "blocking": "--blocking-transfers"}
TARGETS = ["sim", "cpu", "cuda", "mlir-runner", *OPTIMISED, "cpu-interp"]
TARGETS += [f"{target}-{variant}" for target in ("sim", "cuda") for variant in ("device", *VARIANTS)]


@dataclass
class Verdict:
    offloaded: bool = False
    target: str = ""
    # Empty if all targets agree. Its first line, less its numbers, names the kind of failure.
    failure: str = ""
    # What was done to its nests for the CPU.
    methods: frozenset[str] = frozenset()

    def kind(self) -> tuple[str, str]:
        return self.target, re.sub(r"-?\d+", "N", self.failure.partition("\n")[0])


def with_device_data(text: str) -> str:
    """The same program, with the arguments of `@work` in device memory."""
    allocation = r"%buffer\1 = gpu.alloc (%length\1) : \3\n  gpu.memcpy %buffer\1, %host\1 : \3, \3"
    text = re.sub(r"%buffer(\d+) (= func.call @random.* -> )(.*)", rf"%host\1 \2\3\n  {allocation}", text)
    copy_back = r"gpu.memcpy %host\2, %buffer\2 : \3, \3\n  \1(%host\2) : (\3)"
    text = re.sub(r"(func.call @print_\w+)\(%buffer(\d+)\) : \((.*?)\)", copy_back, text)
    return text.replace("memref.dealloc %buffer", "gpu.dealloc %buffer")


def run(text: str, target: str) -> subprocess.CompletedProcess[str]:
    if target.endswith("-device"):
        return run(with_device_data(text), target.removesuffix("-device"))
    if target == "cpu-interp":
        # The interpreter also stops at a read that is out of bounds or uninitialised.
        options = ["--affine-to-cpu=always masks vector-bytes=32 l1-bytes=256 l2-bytes=2048"]
        done = subprocess.run(
            ["terrace", "opt", "-", *options], check=False, input=text, text=True, capture_output=True
        )
        return done if done.returncode else run(done.stdout, "interp")
    name, _, variant = target.partition("-")
    options = {"sim": ["--counters", "--remarks"], "cuda": ["--offload=always"]}.get(name, [])
    command = ["terrace", "run", "-", "--target", name, *options, *VARIANTS.get(variant, "").split()]
    environment = dict(os.environ)
    if target in OPTIMISED:
        threads, options = OPTIMISED[target]
        command += ["--offload=always", "--remarks", *options]
        environment["OMP_NUM_THREADS"] = str(threads)
    if target == "mlir-runner":
        command = [str(Path(__file__).resolve().parents[1] / "interp/Inputs/upstream"), "-"]
    try:
        return subprocess.run(
            command,
            check=False,
            input=text,
            text=True,
            capture_output=True,
            env=environment,
            timeout=TIME_LIMIT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", OUT_OF_TIME)


def difference(expected: str, actual: str) -> str:
    buffer, start = "", 0
    for number, (want, got) in enumerate(zip_longest(expected.splitlines(), actual.splitlines(), fillvalue="nothing")):
        if want.startswith("buffer"):
            buffer, start = want, number + 1
        if want != got:
            return f"wrong result\nelement {number - start} of {buffer} is {got}, not {want}"
    return "wrong result"


def judge(text: str, targets: list[str]) -> Verdict:
    expected, offloaded, methods = "", False, set[str]()
    for target in ["interp", *targets]:
        done = run(text, target)
        offloaded |= bool(re.search(r"^kernel @work", done.stderr, re.MULTILINE))
        for listed in re.findall(r"remark: optimised for the CPU: (.*)", done.stderr):
            methods.update(re.sub(r" of [\dx]+|\d+ ", "", listed).split(", "))
        if done.returncode != 0:
            error = done.stderr[max(done.stderr.find("error"), 0) :]
            return Verdict(offloaded, target, error.strip() or f"exit status {done.returncode}")
        # The nest then stays on the host and is right, but some step of the planning is not.
        if ILLEGAL_SCHEDULE in done.stderr:
            return Verdict(offloaded, target, ILLEGAL_SCHEDULE)
        if target == "interp":
            expected = done.stdout
        elif done.stdout != expected:
            return Verdict(offloaded, target, difference(expected, done.stdout))
    return Verdict(offloaded, methods=frozenset(methods))


def gets_strategy(text: str, strategy: str) -> bool:
    command = ["terrace", "explain", "-", "--offload=always"]
    report = subprocess.run(command, check=False, input=text, text=True, capture_output=True)
    return f"kernel: {strategy}," in report.stdout


def fails_alike(verdict: Verdict, text: str) -> bool:
    return judge(text, [verdict.target]).kind() == verdict.kind()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many programs to run")
    parser.add_argument("--targets", nargs="+", default=["sim", "cpu"], choices=TARGETS)
    parser.add_argument("--generator", default="nests", help="the module in this folder that makes the programs")
    parser.add_argument("--strategy", nargs="+", default=[], help="count the programs in which a kernel gets each")
    parser.add_argument("--show", type=int, metavar="SEED", help="only print this program")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument(
        "--failures", type=Path, help="a folder for failing programs; the first of each kind is minimised"
    )
    arguments = parser.parse_args()

    generate = importlib.import_module(arguments.generator).generate
    if arguments.show is not None:
        print(generate(arguments.show))
        return 0
    seeds = range(arguments.first, arguments.first + arguments.count)
    offloaded, failed, kinds, methods = 0, 0, set(), Counter[str]()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        verdicts = pool.map(lambda seed: judge(generate(seed), arguments.targets), seeds)
        for seed, verdict in zip(seeds, verdicts, strict=True):
            offloaded += verdict.offloaded
            methods.update(verdict.methods)
            if not verdict.failure:
                continue
            failed += 1
            print(f"seed {seed} fails on {verdict.target}: {verdict.failure}", flush=True)
            if arguments.failures:
                text = generate(seed)
                if verdict.kind() not in kinds and verdict.failure != OUT_OF_TIME:
                    text = minimise(text, partial(fails_alike, verdict))
                kinds.add(verdict.kind())
                arguments.failures.mkdir(parents=True, exist_ok=True)
                (arguments.failures / f"{seed}-{verdict.target}.mlir").write_text(text)
    is_simulated = any(target.startswith("sim") for target in arguments.targets)
    share = f", {offloaded} ({offloaded * 100 // max(len(seeds), 1)}%) launched a kernel" * is_simulated
    print(f"{len(seeds)} programs, {failed} failed{share}")
    for method, count in sorted(methods.items()):
        print(f"{count} got {method} on the CPU")
    for strategy in arguments.strategy:
        count = sum(gets_strategy(generate(seed), strategy) for seed in seeds)
        print(f"{count} ({count * 100 // max(len(seeds), 1)}%) got the strategy {strategy}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
