"""Shrinks a generated program while it keeps failing."""

import re
from collections.abc import Callable, Iterator

NAME = re.compile(r"%\w+")


def end_of_op(lines: list[str], start: int) -> int:
    depth = 0
    for position in range(start, len(lines)):
        depth += lines[position].count("{") - lines[position].count("}")
        if depth == 0:
            return position + 1
    return len(lines)


def simplifications(lines: list[str], start: int) -> Iterator[list[str]]:
    """Programs in which the op at line `start` is gone, is a constant or one of its operands, or is its own body."""
    line, end = lines[start], end_of_op(lines, start)
    if line.strip().startswith(("}", "return", "affine.yield", "scf.yield")):
        return
    head = re.match(r"\s*(%[^=]*) = ", line)
    results = NAME.findall(head[1]) if head else []
    before, after = lines[:start], lines[end:]
    if not set(results) & set(NAME.findall("\n".join(after))):
        yield before + after
        if ".if " in line and not results:
            body = lines[start + 1 : end - 1]
            yield before + body[: next((n for n, inner in enumerate(body) if "} else {" in inner), len(body))] + after
    elif len(results) == 1 and (binary := re.search(r"= arith\.\w+ (%\w+), (%\w+) :", line)):
        for operand in binary.groups():
            yield before + [re.sub(rf"{results[0]}\b", operand, later) for later in after]
    elif len(results) == 1 and (kind := re.search(r"affine\.load .*[<x](index|i\d+|b?f\d+)[,>]|-> \((\w+)\)", line)):
        element = kind[1] or kind[2]
        yield [*before, f"{line.split('=')[0]}= arith.constant {'1.0' if 'f' in element else 1} : {element}", *after]


def minimise(text: str, still_fails: Callable[[str], bool]) -> str:
    """Simplifies the ops of the first function, last first, until none can be."""
    lines, changed = text.splitlines(), True
    while changed:
        changed = False
        for start in reversed(range(1, end_of_op(lines, 0))):
            smaller = next((tried for tried in simplifications(lines, start) if still_fails("\n".join(tried))), None)
            if smaller:
                lines, changed = smaller, True
    return "\n".join(lines) + "\n"
