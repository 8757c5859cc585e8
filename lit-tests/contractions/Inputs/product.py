"""Runs C += A B on the simulator, held to the program as written, and prints what ran and its counters.

`product.py f16 tn 40 72 56 128x256` has A transposed, and uses a tile of 128 rows and 256 columns.
"""

import argparse
import re
import subprocess

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("element")
parser.add_argument("order", choices=["nn", "nt", "tn", "tt"])
for size in "mnk":
    parser.add_argument(size, type=int)
parser.add_argument("tile", nargs="?", default="0x0")
parser.add_argument("--strict", action="store_true", help="leave out the fastmath flags")
parser.add_argument("--twice", action="store_true", help="also run twice the k, and print the further bank conflicts")
given, options = parser.parse_known_args()

total = "f64" if given.element == "f64" else "f32"
flags = "" if given.strict else "fastmath<reassoc,contract>"
axes = [own[::-1] if order == "t" else own for own, order in zip(["mk", "kn", "mn"], given.order + "n", strict=True)]
a, b, c = (f"%{name}[%i{own[0]}, %i{own[1]}]" for name, own in zip("ABC", axes, strict=True))
operand, result = f"memref<?x?x{given.element}>", f"memref<?x?x{total}>"
rows, columns = given.tile.split("x")
factors = [f"%wide_{x} = arith.extf %{x} : {given.element} to {total}" for x in "ab"] if total != given.element else []
names = "%wide_a, %wide_b" if factors else "%a, %b"
program = f"""
func.func @main(%m: index, %n: index, %k: index, %A: {operand}, %B: {operand}, %C: {result}) {{
  affine.for %im = 0 to %m {{
    affine.for %in = 0 to %n {{
      affine.for %ik = 0 to %k {{
        %a = affine.load {a} : {operand}
        %b = affine.load {b} : {operand}
        %c = affine.load {c} : {result}
        {" ".join(factors)}
        %product = arith.mulf {names} {flags} : {total}
        %sum = arith.addf %c, %product {flags} : {total}
        affine.store %sum, {c} : {result}
      }}
    }}
  }} {{terrace.tile_rows = {rows}, terrace.tile_columns = {columns}}}
  return
}}
"""


def terrace(*command: str) -> str:
    done = subprocess.run(
        ["terrace", *command, "-", *options], input=program, text=True, capture_output=True, check=False
    )
    print(done.stdout + done.stderr, end="")
    done.check_returncode()
    return done.stderr


def bank_conflicts(k: int) -> int:
    sizes = {"m": given.m, "n": given.n, "k": k}
    shapes = [f"random:{sizes[own[0]]}x{sizes[own[1]]}" for own in axes]
    counters = terrace(
        "run", "--target=sim", "--check", "--counters", *(f"--arg={x}" for x in [*sizes.values(), *shapes])
    )
    return int(re.findall(r"bank-conflicts=(\d+)", counters)[-1])


terrace("explain")
first = bank_conflicts(given.k)
if given.twice:
    print(f"conflicts in the loop: {bank_conflicts(2 * given.k) - first}")
