#!/usr/bin/env python3
"""Writes valid MLIR of about a given size: functions that differ in structure, names, shapes, maps and constants."""

import argparse
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

FLOATS = ["f16", "f32", "f32", "f64"]
INTEGERS = ["i8", "i16", "i32", "i32", "i64", "index"]
FLOAT_OPS = ["addf", "subf", "mulf", "mulf", "divf", "maximumf", "minnumf"]
INTEGER_OPS = ["addi", "addi", "subi", "muli", "andi", "ori", "xori", "maxsi", "minui"]
MATH_OPS = ["sqrt", "exp", "tanh", "absf", "log", "sin"]
STEMS = ["acc", "sum", "x", "t", "val", "row", "w", "tmp", "u", "k", "lhs", "delta"]


@dataclass(frozen=True)
class Buffer:
    name: str
    element: str
    rank: int
    type: str


@dataclass(frozen=True)
class Signature:
    name: str
    parameters: list[str]
    result: str


class Function:
    """Writes one function, and knows which values are visible at its present end."""

    def __init__(self, rng: random.Random, callees: list[Signature]) -> None:
        self.rng = rng
        self.callees = callees
        self.lines: list[str] = []
        self.depth = 1
        self.count = 0
        self.types = [rng.choice(FLOATS), rng.choice(INTEGERS), rng.choice(FLOATS + INTEGERS)]
        self.values: list[tuple[str, str]] = []
        self.dims: list[str] = []
        self.buffers: list[Buffer] = []

    def name(self) -> str:
        self.count += 1
        return f"%{self.rng.choice(STEMS)}{self.count}"

    def emit(self, text: str) -> None:
        self.lines.append("  " * self.depth + text)

    def define(self, text: str, ty: str) -> str:
        name = self.name()
        self.emit(f"{name} = {text}")
        self.values.append((name, ty))
        return name

    def constant(self, ty: str) -> str:
        if ty in FLOATS:
            return self.define(f"arith.constant {self.rng.uniform(-100, 100):.{self.rng.randint(1, 8)}f} : {ty}", ty)
        return self.define(
            f"arith.constant {self.rng.randrange(2 ** self.rng.randint(1, 7 if ty == 'i8' else 15))} : {ty}", ty
        )

    def value(self, ty: str) -> str:
        """Prefers recent values, so that most of what is computed gets used."""
        recent = [name for name, own in self.values[-40:] if own == ty][-3:]
        return self.rng.choice(recent) if recent and self.rng.random() < 0.9 else self.constant(ty)

    def condition(self) -> str:
        ty = self.rng.choice(self.types)
        test = (
            "cmpf " + self.rng.choice(["olt", "oge", "une"])
            if ty in FLOATS
            else "cmpi " + self.rng.choice(["slt", "ne", "uge"])
        )
        return self.define(f"arith.{test}, {self.value(ty)}, {self.value(ty)} : {ty}", "i1")

    def expression(self, names: list[str]) -> str:
        a, b, n = self.rng.choice(names), self.rng.choice(names), self.rng.randint(2, 64)
        return self.rng.choice([a, a, a, f"{a} + {n}", f"{a} * {n} + {b}", f"{a} floordiv {n}", f"({a} + {b}) mod {n}"])

    @contextmanager
    def region(self, header: str, arguments: list[tuple[str, str]]) -> Iterator[None]:
        values, dims = len(self.values), len(self.dims)
        self.emit(header + " {")
        self.values += arguments
        self.depth += 1
        yield
        self.depth -= 1
        self.emit("}")
        del self.values[values:], self.dims[dims:]

    def arithmetic(self) -> None:
        ty = self.rng.choice(self.types)
        op = self.rng.choice(FLOAT_OPS if ty in FLOATS else INTEGER_OPS)
        flags = " fastmath<nnan,contract>" if ty in FLOATS and self.rng.random() < 0.1 else ""
        self.define(f"arith.{op} {self.value(ty)}, {self.value(ty)}{flags} : {ty}", ty)

    def math(self) -> None:
        ty = self.types[0]
        self.define(f"math.{self.rng.choice(MATH_OPS)} {self.value(ty)} : {ty}", ty)

    def select(self) -> None:
        ty = self.rng.choice(self.types)
        self.define(f"arith.select {self.condition()}, {self.value(ty)}, {self.value(ty)} : {ty}", ty)

    def cast(self) -> None:
        to, source = self.types[:2]
        op, to = ("index_cast", "i64") if source == "index" else ("sitofp", to)
        self.define(f"arith.{op} {self.value(source)} : {source} to {to}", to)

    def apply(self) -> None:
        operands = f"({self.rng.choice(self.dims)}, {self.rng.choice(self.dims)})"
        result = self.expression(["d0", "d1"])
        self.dims.append(self.define(f"affine.apply affine_map<(d0, d1) -> ({result})>{operands}", "index"))

    def access(self) -> None:
        buffer = self.rng.choice(self.buffers)
        dialect = self.rng.choice(["affine", "affine", "memref"])
        indices = [
            self.expression(self.dims) if dialect == "affine" else self.rng.choice(self.dims)
            for _ in range(buffer.rank)
        ]
        place = f"{buffer.name}[{', '.join(indices)}] : {buffer.type}"
        if self.rng.random() < 0.5:
            self.define(f"{dialect}.load {place}", buffer.element)
        else:
            self.emit(f"{dialect}.store {self.value(buffer.element)}, {place}")

    def call(self) -> None:
        if self.callees:
            callee = self.rng.choice(self.callees)
            arguments = ", ".join([self.value(ty) for ty in callee.parameters])
            signature = f"({', '.join(callee.parameters)}) -> {callee.result}"
            self.define(f"func.call @{callee.name}({arguments}) : {signature}", callee.result)

    def affine_loop(self) -> None:
        index, upper = self.name(), self.rng.choice(["%n", str(self.rng.randint(16, 4096))])
        step = self.rng.choice(["", "", f" step {self.rng.randint(2, 8)}"])
        with self.region(f"affine.for {index} = {self.rng.randint(0, 3)} to {upper}{step}", [(index, "index")]):
            self.dims.append(index)
            self.statements()

    def carrying_loop(self) -> None:
        ty, result, index, carried = self.rng.choice(self.types), self.name(), self.name(), self.name()
        bounds = f"{self.value('index')} to %n step %one iter_args({carried} = {self.value(ty)})"
        with self.region(f"{result} = scf.for {index} = {bounds} -> ({ty})", [(index, "index"), (carried, ty)]):
            self.statements()
            self.emit(f"scf.yield {self.value(ty)} : {ty}")
        self.values.append((result, ty))

    def choice(self) -> None:
        ty, result = self.rng.choice(self.types), self.name()
        for header in [f"{result} = scf.if {self.condition()} -> ({ty})", "else"]:
            with self.region(header, []):
                self.statements()
                self.emit(f"scf.yield {self.value(ty)} : {ty}")
        self.values.append((result, ty))

    def diamond(self) -> None:
        ty, merged = self.rng.choice(self.types), self.name()
        side, join = f"^side_{merged[1:]}", f"^join_{merged[1:]}"
        self.emit(f"cf.cond_br {self.condition()}, {side}, {join}({self.value(ty)} : {ty})")
        with self.region(side, []):
            self.lines[-1] = f"{side}:"
            self.statements()
            self.emit(f"cf.br {join}({self.value(ty)} : {ty})")
        self.lines[-1] = f"{join}({merged}: {ty}):"
        self.values.append((merged, ty))

    def statements(self) -> None:
        kinds: dict[Callable[[], None], float] = {
            self.arithmetic: 10,
            self.math: 1,
            self.select: 1,
            self.cast: 1,
            self.call: 0.3,
        }
        if self.buffers:
            kinds |= {self.access: 8, self.apply: 1, self.affine_loop: 6 / self.depth**2}
        kinds |= {self.carrying_loop: 1 / self.depth**2, self.choice: 1 / self.depth**2, self.diamond: self.depth == 1}
        for kind in self.rng.choices(list(kinds), list(kinds.values()), k=self.rng.randint(2, 14)):
            kind()

    def buffer(self) -> Buffer:
        sizes = [self.rng.choice(["?", str(self.rng.randint(1, 4096))]) for _ in range(self.rng.randint(1, 3))]
        element = self.rng.choice(self.types)
        return Buffer(self.name(), element, len(sizes), f"memref<{'x'.join(sizes)}x{element}>")

    def write(self, name: str) -> str:
        self.values = [("%n", "index")] + [(self.name(), ty) for ty in self.types]
        self.buffers = [self.buffer() for _ in range(self.rng.randint(0, 4))]
        self.dims = ["%n"]
        parameters, result = self.values + [(buffer.name, buffer.type) for buffer in self.buffers], self.types[0]
        self.emit("%one = arith.constant 1 : index")
        self.statements()
        self.emit(f"return {self.value(result)} : {result}")
        if not self.buffers:
            self.callees.append(Signature(name, [ty for _, ty in parameters], result))
        header = f"func.func @{name}({', '.join(f'{name}: {ty}' for name, ty in parameters)}) -> {result} {{"
        return "\n".join([header, *self.lines, "}\n"])


def generate(size: int, seed: int) -> Iterator[str]:
    rng = random.Random(seed)
    callees: list[Signature] = []
    while size > 0:
        text = Function(rng, callees).write(f"{rng.choice(STEMS)}_{size:x}")
        size -= len(text)
        yield text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", type=float)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    sys.stdout.writelines(generate(int(options.megabytes * 1e6), options.seed))
