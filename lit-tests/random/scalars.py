"""Random scalar arithmetic. Every op is exactly specified and defined for all operands, so all targets must agree."""

from program import WIDTHS, Program, is_float

FLOAT_OPS = ["addf"] * 4 + ["mulf"] * 3 + ["subf"] * 2 + ["divf", "maximumf", "minimumf"]
INT_OPS = ["addi"] * 4 + ["muli"] * 2 + ["subi", "xori", "xori", "andi", "ori", "maxsi", "minui"]


def constant(p: Program, element: str) -> str:
    if element == "i1":
        return p.value(f"arith.constant {p.rng.choice(['true', 'false'])}")
    number = p.rng.choice([0.0, 1.0, -0.5, 0.3, 2.75] if is_float(element) else [0, 1, -1, 3, 37])
    return p.value(f"arith.constant {number} : {element}")


def operator(p: Program, element: str) -> str:
    return p.rng.choice(FLOAT_OPS if is_float(element) else INT_OPS)


def binary(p: Program, element: str, left: str, right: str, op: str | None = None) -> str:
    return p.value(f"arith.{op or operator(p, element)} {left}, {right} : {element}")


def compare(p: Program, element: str, left: str, right: str) -> str:
    op = p.rng.choice(["cmpf olt", "cmpf uge"] if is_float(element) else ["cmpi slt", "cmpi uge", "cmpi ne"])
    return p.value(f"arith.{op}, {left}, {right} : {element}")


def perturb(p: Program, element: str, value: str) -> str:
    if is_float(element):
        if p.chance(0.3):
            return p.value(f"math.sqrt {p.value(f'math.absf {value} : {element}')} : {element}")
        return (
            p.value(f"arith.negf {value} : {element}")
            if p.chance(0.3)
            else binary(p, element, value, constant(p, element))
        )
    if element == "i1":
        return binary(p, element, value, constant(p, element))
    amount = p.value(f"arith.constant {p.rng.choice([2, 3, 7])} : {element}")
    return binary(p, element, value, amount, p.rng.choice(["shrsi", "shli", "divsi", "remui", "floordivsi"]))


def combine(p: Program, element: str, values: list[str]) -> str:
    """An expression that uses all of `values`."""
    result = values[0] if values else constant(p, element)
    for value in values[1:]:
        if p.chance(0.08):
            result = p.value(f"arith.select {compare(p, element, result, value)}, {result}, {value} : {element}")
        elif element in ("f32", "f64") and p.chance(0.08):
            result = p.value(f"math.fma {result}, {value}, {values[0]} : {element}")
        else:
            result = binary(p, element, result, value)
    return perturb(p, element, result) if p.chance(0.3) else result


def convert(p: Program, value: str, source: str, target: str) -> str:
    def cast(op: str, to: str = target) -> str:
        return p.value(f"arith.{op} {value} : {source} to {to}")

    if source == target:
        return value
    if is_float(source) and not is_float(target):
        # A direct conversion is poison when the value is out of range.
        return convert(p, compare(p, source, value, constant(p, source)), "i1", target)
    if is_float(source):
        if "f32" not in (source, target):
            return convert(p, convert(p, value, source, "f32"), "f32", target)
        return cast("extf" if WIDTHS[target] > WIDTHS[source] else "truncf")
    if is_float(target):
        return cast("sitofp") if source == "i8" else convert(p, convert(p, value, source, "i8"), "i8", target)
    if "index" in (source, target):
        return cast("index_cast")
    return cast("trunci" if WIDTHS[target] < WIDTHS[source] else p.rng.choice(["extsi", "extui"]))
