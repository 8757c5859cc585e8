"""Writes a program of small expressions that folders match, and that prints their bits for all small operands."""

import random
import struct

INT_OPS = ["addi", "subi", "muli", "andi", "ori", "xori", "maxsi", "maxui", "minsi", "minui"]
DIVISIONS = ["divsi", "divui", "ceildivsi", "ceildivui", "floordivsi", "remsi", "remui"]
SHIFTS = ["shli", "shrsi", "shrui"]
PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
FLOAT_OPS = ["arith.addf", "arith.subf", "arith.mulf", "arith.divf", "arith.maximumf", "math.copysign"]
SIGNALLING_NAN = 0x7F800001
FLOATS = [struct.unpack("I", struct.pack("f", x))[0] for x in (0.0, -0.0, 1.0, -1.0, 0.3, 1e-45, float("inf"))]
FLOATS.append(SIGNALLING_NAN)

rng = random.Random(0)
lines: list[str] = []


def value(text: str) -> str:
    lines.append(f"%{len(lines)} = {text}")
    return f"%{len(lines) - 1}"


def integer(width: int, depth: int, op: str) -> str:
    """An expression that favours `op`, so that chains of it occur."""
    ty = f"i{width}"

    def constant(number: int) -> str:
        return value(f"arith.constant {['false', 'true'][number] if width == 1 else f'{number} : {ty}'}")

    if depth == 0 or rng.random() < 0.2:
        return constant(rng.randrange(2**width)) if rng.random() < 0.4 else f"%{rng.choice('xy')}{width}"
    a, b, kind = integer(width, depth - 1, op), integer(width, depth - 1, op), rng.random()
    if kind < 0.6:
        return value(f"arith.{rng.choice([op, rng.choice(INT_OPS)])} {a}, {b} : {ty}")
    if kind < 0.7 and width > 1:
        return value(f"arith.{rng.choice(DIVISIONS)} {a}, {constant(rng.randrange(1, 2**width - 1))} : {ty}")
    if kind < 0.75:
        return value(f"arith.{rng.choice(SHIFTS)} {a}, {constant(rng.randrange(width))} : {ty}")
    if kind < 0.9:
        condition = value(f"arith.cmpi {rng.choice(PREDICATES)}, {a}, {b} : {ty}")
        return value(f"arith.select {condition}, {rng.choice([a, b])}, {rng.choice([b, constant(0)])} : {ty}")
    other, widen = f"i{4 - width}", rng.choice(["extsi", "extui"])
    there, back = (widen, "trunci") if width == 1 else ("trunci", widen)
    return value(f"arith.{back} {value(f'arith.{there} {a} : {ty} to {other}')} : {other} to {ty}")


def real(depth: int) -> str:
    if depth == 0:
        return value(f"arith.constant {rng.choice(FLOATS):#010x} : f32") if rng.random() < 0.5 else "%f"
    if rng.random() < 0.2:
        return value(f"arith.negf {real(depth - 1)} : f32")
    return value(f"{rng.choice(FLOAT_OPS)} {real(depth - 1)}, {real(0)} : f32")


for _ in range(1500):
    bits = rng.choice([1, 3, 3])
    lines.append(f"vector.print {integer(bits, 2, rng.choice(INT_OPS))} : i{bits}")
for _ in range(300):
    lines.append(f"vector.print {value(f'arith.bitcast {real(rng.choice([1, 2]))} : f32 to i32')} : i32")

print(f"""memref.global constant @floats : memref<8xi32> = dense<{FLOATS}>
func.func @main() {{
%floats = memref.get_global @floats : memref<8xi32>
affine.for %i = 0 to 8 {{ affine.for %j = 0 to 8 {{
%bits = affine.load %floats[%i] : memref<8xi32>
%f = arith.bitcast %bits : i32 to f32""")
for name, count in ("x", "i"), ("y", "j"):
    print(*(f"%{name}{width} = arith.index_cast %{count} : index to i{width}" for width in (1, 3)), sep="\n")
print(*lines, "} }", "return }", sep="\n")
