"""Moves an access of each random program, and checks that a library refuses it just if `interp` finds it out of bounds."""

import argparse
import importlib
import random
import re
import subprocess
import sys
from collections import Counter

# A program that leaves its arrays is called only if all its accesses are checked.
CALL = """
import sys, terrace
main = terrace.compile(sys.stdin.read(), target="cpu").main
try:
    if sys.argv[1] == "inside" or not main.unchecked:
        main()
        print("accepted", file=sys.stderr)
except IndexError:
    print("refused", file=sys.stderr)
"""


def moved(text: str, seed: int) -> str:
    rng = random.Random(seed)
    ends = [found.end() for found in re.finditer(r"affine\.(load|store) [^\n\]]*\[[^\n\]]+", text)]
    at = rng.choice(ends) if ends else 0
    return text[:at] + rng.choice([" + 1", " - 1", " + 3"]) + text[at:] if ends else text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--generator", default="nests")
    arguments = parser.parse_args()
    generate, tally = importlib.import_module(arguments.generator).generate, Counter[str]()
    for seed in range(arguments.count):
        text = moved(generate(seed), seed)
        reference = subprocess.run(
            ["terrace", "run", "-", "--target=interp"], input=text, text=True, capture_output=True, check=False
        )
        if reference.returncode and "out of bounds" not in reference.stderr:
            continue
        place = "outside" if reference.returncode else "inside"
        run = subprocess.run(
            [sys.executable, "-c", CALL, place], input=text, text=True, capture_output=True, check=False
        )
        outcome = f"{place}, {run.stderr.strip() or 'unchecked'}"
        if run.returncode or outcome not in ("inside, accepted", "outside, refused", "outside, unchecked"):
            sys.exit(f"seed {seed}: {outcome}")
        tally[outcome] += 1
    print(*(f"{count} {outcome}" for outcome, count in sorted(tally.items())), sep="\n")


if __name__ == "__main__":
    main()
