"""Random contractions.

Those with `fastmath` flags get small whole numbers, so that they too give the same bits on every target.
"""

import math
import random
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from program import Array, Index, Program, affine, is_float

# The types of the operands and of the sums.
TYPES = [("f32", "f32")] * 3 + [("f64", "f64")] * 4 + [("f16", "f32"), ("bf16", "f32")] * 2
TYPES += [("f16", "f16"), ("f32", "f64"), ("i32", "i32"), ("i64", "i64")]
MOST_TRIPS = 600_000
# Sums in f16 are exact up to 2048.
MOST_HALF_ITERATIONS = 24


@dataclass(eq=False)
class Loop:
    role: str
    count: int
    start: int = 0
    is_static: bool = False
    # The loop whose counter bounds this one, from above or from below.
    below: "Loop | None" = None
    above: "Loop | None" = None
    index: Index = field(init=False)


@dataclass
class Tensor:
    array: Array
    # Each subscript is a sum of counters, with their factors.
    subscripts: list[list[tuple[Loop, int]]]
    # Whether it is read as zero where its last sliding subscript is small.
    is_padded: bool = False

    def indices(self) -> list[Index]:
        terms = [[loop.index * factor for loop, factor in subscript] for subscript in self.subscripts]
        return [sum(others, first) for first, *others in terms]


class Contraction(Program):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.operand_type, self.sum_type = rng.choice(TYPES)
        self.small_floats = is_float(self.sum_type) and self.chance(0.95 if "16" in self.operand_type else 0.7)
        self.is_aligned = self.chance(0.5)
        self.overlap_share = 0.0
        if self.is_aligned:
            self.slack, self.view_share = [0, 0, 8], 0.0
        self.loops = self.choose_loops()

    def choose_loops(self) -> list[Loop]:
        rng = self.rng
        ranks = {"batch": [0, 0, 0, 1, 2], "row": [0, 1, 1, 1, 1, 1, 2], "column": [1, 1, 1, 2], "sum": [1, 1, 1, 2]}
        counts = [8, 16, 24, 40, 72, 136, 264] if self.is_aligned else [1, 3, 5, 9, 17, 31, 37, 65, 70, 131, 270]
        while True:
            loops = [
                Loop(role, rng.choice([2, 3] if role == "batch" else counts))
                for role, choices in ranks.items()
                for _ in range(rng.choice(choices))
            ]
            if self.chance(0.25):
                loops += [Loop("sum", rng.choice([2, 3, 5]), is_static=True) for _ in range(rng.choice([1, 2]))]
            iterations = math.prod(loop.count for loop in loops if loop.role == "sum")
            is_exact = self.sum_type != "f16" or iterations <= MOST_HALF_ITERATIONS
            if math.prod(loop.count for loop in loops) <= MOST_TRIPS and is_exact:
                break
        for loop in loops:
            loop.start = rng.choice([0, 0, 0, 8 if self.is_aligned else 3])
        if self.chance(0.03):
            rng.choice(loops).count = 0
        parallel = [loop for loop in loops if loop.role != "sum"]
        rng.shuffle(parallel)
        loops = parallel + [loop for loop in loops if loop.role == "sum"]
        if len(parallel) > 1 and self.chance(0.3):
            bounded = rng.choice([parallel[-1], loops[len(parallel)]])
            setattr(bounded, rng.choice(["below", "above"]), rng.choice(parallel[:-1] or parallel))
        return loops

    def of(self, *roles: str) -> list[Loop]:
        return [loop for loop in self.loops if loop.role in roles]

    def tensor(self, element: str, loops: list[Loop], has_window: bool = False) -> Tensor:
        subscripts = [[(loop, self.rng.choice([1] * 12 + [-1, 2]))] for loop in loops]
        windows = [subscript for subscript in subscripts if subscript[0][0].is_static and has_window]
        for window, host in zip(windows, [s for s in subscripts if s[0][0].role == "column"], strict=False):
            host += window
            subscripts.remove(window)
        if self.chance(0.8):
            self.rng.shuffle(subscripts)
        is_padded = any(len(subscript) > 1 for subscript in subscripts) and self.chance(0.5)
        return Tensor(self.argument(element, len(subscripts)), subscripts, is_padded)

    def read(self, tensor: Tensor, centre: Tensor | None = None) -> str:
        element, indices = tensor.array.element, tensor.indices()
        if tensor.is_padded:
            sliding = [index for index, terms in zip(indices, tensor.subscripts, strict=True) if len(terms) > 1][-1]
            value, condition = self.name("v"), affine("set", [sliding - (sliding.low + 1)], " >= 0")
            with self.region(f"{value} = affine.if {condition} -> {element}"):
                self.emit(f"affine.yield {self.load(tensor.array, indices)} : {element}")
            with self.region("else"):
                zero = self.value(f"arith.constant {0.0 if is_float(element) else 0} : {element}")
                self.emit(f"affine.yield {zero} : {element}")
        else:
            value = self.load(tensor.array, indices)
        if centre:
            name, mean = "subf" if is_float(element) else "subi", self.load(centre.array, centre.indices())
            value = self.value(f"arith.{name} {value}, {mean} : {element}")
        return value if element == self.sum_type else self.value(f"arith.extf {value} : {element} to {self.sum_type}")

    def apply(self, name: str, left: str, right: str) -> str:
        names = {"min": ("minsi", "minimumf"), "max": ("maxsi", "maxnumf")}.get(name, (name + "i", name + "f"))
        flags = " fastmath<reassoc,contract>" * self.small_floats
        return self.value(f"arith.{names[is_float(self.sum_type)]} {left}, {right}{flags} : {self.sum_type}")

    def constant(self, number: int) -> str:
        return self.value(f"arith.constant {float(number) if is_float(self.sum_type) else number} : {self.sum_type}")

    def header(self, loop: Loop) -> str:
        name, end = self.name("i"), loop.start + loop.count
        starts, ends = [Index.of(loop.start)], [Index.of(end) if loop.is_static else self.size(end)]
        starts += [loop.above.index] if loop.above else []
        ends += [loop.below.index + 1] if loop.below else []
        loop.index = Index(f"{{{name}}}", loop.start, max(end - 1, loop.start))
        return f"affine.for {name} = max {affine('map', starts)} to min {affine('map', ends)}"

    def update(self) -> tuple[str, Callable[[], str]]:
        """An operation, and what makes the value that it takes in each iteration."""
        batch = [loop for loop in self.of("batch") if self.chance(0.7)]
        rows = self.tensor(self.operand_type, batch + self.of("row", "sum"))
        # Without rows, a column's operand is the same in every iteration.
        own = self.of("batch", "column", "sum") if self.of("row") else self.of("column")
        columns = self.tensor(self.operand_type, own, has_window=True)
        others = ["held", "twice", "distance", "shortest", "weighted", "centred"]
        kind = self.rng.choice(["product"] * 6 + ["scaled"] * 2 + others)
        roles = {"held": ["row", "column"], "twice": ["row", "sum"], "weighted": ["sum"], "centred": ["row"]}.get(kind)
        extra = self.tensor(self.operand_type, self.of(*roles)) if roles else rows

        def term() -> str:
            left, right = self.read(rows, extra if kind == "centred" else None), self.read(columns)
            if kind == "distance":
                return self.apply("mul", self.apply("sub", left, right), self.apply("sub", left, right))
            if kind == "twice":
                products = self.apply("mul", left, right), self.apply("mul", right, self.read(extra))
                return self.apply(self.rng.choice(["add", "sub"]), *products)
            if kind in ("scaled", "held", "weighted"):
                left = self.apply("mul", self.constant(3) if kind == "scaled" else self.read(extra), left)
            return self.apply("add" if kind == "shortest" else "mul", left, right)

        return "min" if kind == "shortest" else self.rng.choice(["add", "add", "sub"]), term

    def write(self) -> None:
        points, sums = self.of("batch", "row", "column"), self.of("sum")
        taps = [loop for loop in sums if loop.is_static]
        outputs = [(self.tensor(self.sum_type, points), *self.update()) for _ in range(self.rng.choice([1] * 7 + [2]))]
        with ExitStack() as loops:
            for loop in points:
                loops.enter_context(self.region(self.header(loop)))
            homes = [self.prologue(output) for output, _, _ in outputs]
            if len(outputs) == 1 and self.chance(0.3):
                total = self.carry(sums, self.read(homes[0]), *outputs[0][1:])
                self.store(total, homes[0].array, homes[0].indices())
            else:
                with ExitStack() as inner:
                    for loop in sums:
                        inner.enter_context(self.region(self.header(loop)))
                    if taps and self.chance(0.5):
                        sliding = self.rng.choice(points).index + self.rng.choice(taps).index
                        limits = [sliding - (sliding.low + 1), sliding * -1 + (sliding.high - 1)]
                        inner.enter_context(self.region(f"affine.if {affine('set', limits, ' >= 0')}"))
                    for home, (_, operation, term) in zip(homes, outputs, strict=True):
                        self.store(self.apply(operation, self.read(home), term()), home.array, home.indices())
            for home, (output, _, _) in zip(homes, outputs, strict=True):
                self.epilogue(home, output)
        sizes = [16, 32, 64, 128, 128, 256]
        names = [name for name in ("tile_rows", "tile_columns") if self.chance(0.6)]
        self.lines[-1] += " {" + ", ".join(f"terrace.{name} = {self.rng.choice(sizes)}" for name in names) + "}"

    def carry(self, loops: list[Loop], total: str, operation: str, term: Callable[[], str]) -> str:
        """The total after the loops, which hand it on in `iter_args`."""
        if not loops and operation == "add" and self.small_floats and self.chance(0.5):
            factors = f"{term()}, {self.constant(1)}"
            return self.value(f"math.fma {factors}, {total} fastmath<reassoc,contract> : {self.sum_type}")
        if not loops:
            return self.apply(operation, total, term())
        result, inner = self.name("v"), self.name("v")
        with self.region(f"{result} = {self.header(loops[0])} iter_args({inner} = {total}) -> {self.sum_type}"):
            self.emit(f"affine.yield {self.carry(loops[1:], inner, operation, term)} : {self.sum_type}")
        return result

    def prologue(self, output: Tensor) -> Tensor:
        """Returns where the sum is kept."""
        home = Tensor(self.temporary("memref.alloca", self.sum_type, 0), []) if self.chance(0.3) else output
        if self.chance(0.3):
            self.store(self.constant(0), home.array, home.indices())
        elif home is not output or self.chance(0.4):
            self.store(self.apply("mul", self.read(output), self.constant(3)), home.array, home.indices())
        return home

    def epilogue(self, home: Tensor, output: Tensor) -> None:
        if home is output and self.chance(0.6):
            return
        value = self.read(home)
        if self.chance(0.5):
            bias = self.read(self.tensor(self.sum_type, self.of("column")))
            value = self.apply("max", self.apply("add", value, bias), self.constant(-50))
        self.store(value, output.array, output.indices())


def first_that_fits(kind: type[Contraction], seed: int, most_elements: int) -> str:
    rng = random.Random(seed)
    while True:
        program = kind(rng)
        program.write()
        if sum(math.prod(array.sizes) for array in program.arrays) <= most_elements:
            return program.text()


def generate(seed: int) -> str:
    return first_that_fits(Contraction, seed, MOST_TRIPS // 4)
