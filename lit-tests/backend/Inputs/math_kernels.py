"""Prints a program in which a kernel applies each math op, for each float type; with `exact`, only the exact ops.

The program prints the results, so that a GPU's can be compared with the interpreter's.
"""

import sys

EXACT = {1: "absf ceil floor round roundeven sqrt trunc", 2: "copysign", 3: "fma"}
LIBRARY = {
    1: "acos asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p log2 rsqrt sin sinh tan tanh",
    2: "atan2 powf",
}
EXACT_ARITH = "addf subf mulf divf maxnumf minnumf maximumf minimumf"


def computations(t: str, exact: bool) -> list[str]:
    """Each defines `%r`, from the floats `%x`, `%y` and the integer `%n`."""
    lines = [f"%r = arith.{op} %x, %y : {t}" for op in EXACT_ARITH.split()]
    for table in [EXACT] if exact else [EXACT, LIBRARY]:
        for count, ops in table.items():
            lines += [f"%r = math.{op} {', '.join(['%x', '%y', '%x'][:count])} : {t}" for op in ops.split()]
    lines += [f"%r = math.clampf %x to [%y, %y] : {t}", f"%r = math.fpowi %x, %n : {t}, i32"]
    for op in "absi %n", "ctlz %n", "cttz %n", "ctpop %n", "ipowi %n, %n":
        lines.append(f"%i = math.{op} : i32\n%r = arith.sitofp %i : i32 to {t}")
    for op in "isnormal", "isnan", "isinf", "isfinite":
        lines.append(f"%is = math.{op} %x : {t}\n%r = arith.select %is, %x, %y : {t}")
    if not exact:
        lines += [f"%r = arith.remf %y, %x : {t}", f"%r = math.acosh %y : {t}", f"%sin, %r = math.sincos %x : {t}"]
    return lines


def function(t: str, exact: bool) -> str:
    lines = computations(t, exact)
    buffer = f"memref<{len(lines)}x{t}>"
    cases = "\n".join(
        f"scf.execute_region {{\n{line}\naffine.store %r, %device[{i}] : {buffer}\nscf.yield\n}}"
        for i, line in enumerate(lines)
    )
    return f"""
func.func @all_{t}(%x: {t}, %y: {t}, %n: i32) {{
  %c1 = arith.constant 1 : index
  %host = memref.alloca() : {buffer}
  %device = gpu.alloc () : {buffer}
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {{
    {cases}
    gpu.terminator
  }}
  gpu.memcpy %host, %device : {buffer}, {buffer}
  gpu.dealloc %device : {buffer}
  affine.for %i = 0 to {len(lines)} {{
    %r = affine.load %host[%i] : {buffer}
    vector.print %r : {t}
  }}
  return
}}"""


def call(t: str) -> str:
    constants = f"%x{t} = arith.constant 0.625 : {t}\n%y{t} = arith.constant 1.75 : {t}"
    return f"{constants}\ncall @all_{t}(%x{t}, %y{t}, %n) : ({t}, {t}, i32) -> ()"


if __name__ == "__main__":
    types = [argument for argument in sys.argv[1:] if argument != "exact"]
    print(*(function(t, "exact" in sys.argv) for t in types))
    print("func.func @main() {", "%n = arith.constant 3 : i32", *map(call, types), "return\n}", sep="\n")
