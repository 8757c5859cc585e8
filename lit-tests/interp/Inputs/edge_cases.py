"""Prints a program that applies each arith and math op to all pairs of awkward values, and prints the results' bits."""

import struct
from collections.abc import Iterator

INTS = {"i1": 1, "i7": 7, "i8": 8, "i16": 16, "i32": 32, "i33": 33, "i64": 64, "i100": 100, "i128": 128}
# The width and the bits of fraction.
FLOATS = {"f16": (16, 10), "bf16": (16, 7), "f32": (32, 23), "f64": (64, 52)}

TOTAL_INT_OPS = "addi subi muli andi ori xori maxsi maxui minsi minui"
FLOAT_OPS = "arith.addf arith.subf arith.mulf arith.divf arith.remf arith.maximumf arith.minimumf"
EXACT_FUNCTIONS = "absf ceil floor round roundeven trunc sqrt rsqrt"
# Upstream is no reference for expm1, which it computes as exp(x) - 1, or for cbrt, where Rust links its own.
LIBM_FUNCTIONS = "acos acosh asin asinh atan atanh cos cosh erf erfc exp exp2 log log10 log1p log2 sin sinh tan tanh"
INT_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"
FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"


def width(kind: str) -> int:
    return INTS[kind] if kind in INTS else FLOATS[kind][0]


def values(kind: str) -> list[int]:
    bits = width(kind)
    sign = 1 << bits - 1
    if kind in INTS:
        # The last three lie just past a tie of bf16, f16 and f32, where rounding twice goes wrong.
        ties = [sign // 2 + (sign >> fraction + 2) + 1 for fraction in (7, 10, 23)]
        numbers = [
            0,
            1,
            2,
            3,
            7,
            -1,
            -2,
            -7,
            bits - 1,
            sign,
            sign - 1,
            sign + 1,
            0x9E3779B97F4A7C15F39CC0605CEDC834,
            *ties,
        ]
        return sorted({number % (2 * sign) for number in numbers})
    fraction = FLOATS[kind][1]
    infinity = sign - (1 << fraction)
    one = infinity >> 1 & infinity

    def near(number: float) -> int:
        double: int = struct.unpack("q", struct.pack("d", number))[0]
        return one + (double - (1023 << 52) >> 52 - fraction)

    ties = [
        one + (1 << fraction - narrow - 1) + extra for narrow in (7, 10, 23) if narrow < fraction for extra in (0, 1)
    ]
    positive = [0, 1, 1 << fraction, one, one + 1, infinity - 1, infinity, *map(near, (0.5, 2.5, 0.1, 127.7, 300.0))]
    return [
        *positive,
        *(sign + number for number in positive[:9:2]),
        sign + near(2.5),
        infinity + (1 << fraction - 1),
        *ties,
    ]


def show(name: str, kind: str) -> str:
    return f"func.call @show_{kind}({name}) : ({kind}) -> ()"


def helpers(kind: str) -> str:
    """The table of values, and a function that prints one. NaNs print alike, as their payloads are not specified."""
    bits, table = f"i{width(kind)}", values(kind)
    lines = [f"%bits = arith.bitcast %x : {kind} to {bits}"]
    if kind in FLOATS:
        lines += [f"%nan = arith.cmpf uno, %x, %x : {kind}", f"%ones = arith.constant -1 : {bits}"]
        lines += [f"%shown = arith.select %nan, %ones, %bits : {bits}", f"vector.print %shown : {bits}"]
    elif width(kind) > 64:
        lines += [f"%c64 = arith.constant 64 : {kind}", f"%high = arith.shrui %x, %c64 : {kind}"]
        for half in "high", "x":
            lines += [f"%{half}64 = arith.trunci %{half} : {kind} to i64", f"vector.print %{half}64 : i64"]
    else:
        lines += [f"vector.print %x : {kind}"]
    words = f"memref<{len(table)}x2xi64>"
    body = "\n  ".join(lines)
    narrow = "arith.trunci" if width(kind) < 128 else "arith.bitcast"
    return f"""
memref.global "private" constant @table_{kind} : {words} = dense<{[[value % 2**64, value >> 64] for value in table]}>
func.func @value_{kind}(%i: index) -> {kind} {{
  %table = memref.get_global @table_{kind} : {words}
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : i128
  %low = memref.load %table[%i, %c0] : {words}
  %high = memref.load %table[%i, %c1] : {words}
  %wide_low = arith.extui %low : i64 to i128
  %wide_high = arith.extui %high : i64 to i128
  %shifted = arith.shli %wide_high, %c64 : i128
  %wide = arith.ori %shifted, %wide_low : i128
  %bits = {narrow} %wide : i128 to {bits}
  %value = arith.bitcast %bits : {bits} to {kind}
  return %value : {kind}
}}
func.func @show_{kind}(%x: {kind}) {{
  {body}
  return
}}"""


def case(operation: str, kind: str, when: str = "%true") -> str:
    """Prints the result of `operation`, if `when` holds."""
    label = operation.replace("%", "")
    return f'scf.if {when} {{\nvector.print str "{label} = "\n%r = {operation}\n{show("%r", kind)}\n}}'


def unary_int(t: str) -> Iterator[str]:
    for op in "absi", "ctlz", "cttz", "ctpop":
        yield case(f"math.{op} %a : {t}", t)
    for to, bits in INTS.items():
        for op in ["extsi", "extui"] if bits > INTS[t] else ["trunci"] if to != t else []:
            yield case(f"arith.{op} %a : {t} to {to}", to)
    for op in "index_cast", "index_castui":
        yield f"%{op} = arith.{op} %a : {t} to index\nvector.print %{op} : index"
        yield case(f"arith.{op} %{op} : index to {t}", t)
    # LLVM rounds twice on the way to bf16, so it is no reference for integers that f32 cannot hold.
    for to in (to for to in FLOATS if to != "bf16" or INTS[t] <= 24):
        yield from (case(f"arith.{op} %a : {t} to {to}", to) for op in ("sitofp", "uitofp"))


def binary_int(t: str) -> Iterator[str]:
    for name, number in ("zero", 0), ("ones", -1), ("least", -(1 << INTS[t] - 1)), ("top", INTS[t] - 1):
        yield f"%{name} = arith.constant {number} : {t}"
    yield f"%nonzero = arith.cmpi ne, %b, %zero : {t}\n%shifts = arith.cmpi ule, %b, %top : {t}"
    yield f"%not_least = arith.cmpi ne, %a, %least : {t}\n%not_ones = arith.cmpi ne, %b, %ones : {t}"
    yield "%fits = arith.ori %not_least, %not_ones : i1\n%divides = arith.andi %nonzero, %fits : i1"
    groups = {"%true": TOTAL_INT_OPS, "%nonzero": "divui remui ceildivui", "%shifts": "shli shrsi shrui"}
    # Upstream's floordivsi is wrong past 64 bits.
    groups["%divides"] = "divsi remsi ceildivsi" + " floordivsi" * (INTS[t] <= 64)
    for when, ops in groups.items():
        yield from (case(f"arith.{op} %a, %b : {t}", t, when) for op in ops.split())
    yield from (case(f"arith.cmpi {name}, %a, %b : {t}", "i1") for name in INT_PREDICATES.split())
    for op, second in ("addui_extended", "i1"), ("mulsi_extended", t), ("mului_extended", t):
        yield f"%{op}:2 = arith.{op} %a, %b : {t}{', i1' * op.startswith('add')}"
        yield f"{show(f'%{op}#0', t)}\n{show(f'%{op}#1', second)}"
    if t != "i1":
        yield f"%natural = arith.cmpi sge, %b, %zero : {t}\n%base = arith.cmpi ne, %a, %zero : {t}"
        yield "%powers = arith.ori %natural, %base : i1"
        yield case(f"math.ipowi %a, %b : {t}", t, "%powers")


def unary_float(t: str) -> Iterator[str]:
    yield case(f"arith.negf %a : {t}", t)
    yield from (case(f"math.{op} %a : {t}", t) for op in f"{EXACT_FUNCTIONS} {LIBM_FUNCTIONS}".split())
    yield from (case(f"math.{op} %a : {t}", "i1") for op in ("isfinite", "isnan"))
    yield f"vector.print %a : {t}"
    for to in (to for to in FLOATS if width(to) != width(t) and (t, to) != ("f64", "bf16")):
        yield case(f"arith.{'extf' if width(to) > width(t) else 'truncf'} %a : {t} to {to}", to)
    for op, to, low, high in ("fptosi", "i8", -128, 128), ("fptoui", "i8", -1, 256), ("fptosi", "i64", -6e4, 6e4):
        tag = f"%{op}{to}"
        yield f"{tag}_low = arith.constant {low:.1f} : {t}\n{tag}_above = arith.cmpf ogt, %a, {tag}_low : {t}"
        yield f"{tag}_high = arith.constant {high:.1f} : {t}\n{tag}_below = arith.cmpf olt, %a, {tag}_high : {t}"
        yield f"{tag} = arith.andi {tag}_above, {tag}_below : i1"
        yield case(f"arith.{op} %a : {t} to {to}", to, tag)


def binary_float(t: str) -> Iterator[str]:
    yield from (case(f"{op} %a, %b : {t}", t) for op in f"{FLOAT_OPS} math.copysign math.powf math.atan2".split())
    yield from (case(f"arith.cmpf {name}, %a, %b : {t}", "i1") for name in FLOAT_PREDICATES.split())
    # Either zero may be the greater number.
    yield f"%differ = arith.cmpf une, %a, %b : {t}"
    yield from (case(f"arith.{op} %a, %b : {t}", t, "%differ") for op in ("maxnumf", "minnumf"))
    if width(t) >= 32:
        yield f"%product = arith.mulf %a, %b : {t}\n%minus = arith.negf %product : {t}"
        yield case(f"math.fma %a, %b, %minus : {t}", t)
        yield "%c8 = arith.constant 8 : i32\n%j32 = arith.index_cast %j : index to i32\n%n = arith.subi %j32, %c8 : i32"
        yield case(f"math.fpowi %a, %n : {t}, i32", t)


def test(kind: str) -> str:
    unary, binary = (unary_int, binary_int) if kind in INTS else (unary_float, binary_float)
    once, per_pair = "\n".join(unary(kind)), "\n".join(binary(kind))
    return f"""
func.func @test_{kind}() {{
  %true = arith.constant true
  affine.for %i = 0 to {len(values(kind))} {{
    %a = func.call @value_{kind}(%i) : (index) -> {kind}
    {once}
    affine.for %j = 0 to {len(values(kind))} {{
      %b = func.call @value_{kind}(%j) : (index) -> {kind}
      {per_pair}
    }}
  }}
  return
}}"""


if __name__ == "__main__":
    for kind in [*INTS, *FLOATS]:
        print(helpers(kind), test(kind))
    print(
        "func.func @main() {",
        *(f"  call @test_{kind}() : () -> ()" for kind in [*INTS, *FLOATS]),
        "  return\n}",
        sep="\n",
    )
