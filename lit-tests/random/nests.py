"""Random affine programs."""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import scalars
from program import WIDTHS, Array, Index, Program, affine, is_float

SIZES = [
    0,
    1,
    1,
    2,
    2,
    3,
    3,
    4,
    5,
    5,
    7,
    7,
    8,
    8,
    9,
    12,
    13,
    16,
    16,
    17,
    20,
    31,
    32,
    32,
    33,
    37,
    48,
    64,
    65,
    70,
    130,
    300,
]
# The most times that a statement runs, in a contraction and elsewhere.
CONTRACTION_TRIPS = 400_000
TRIPS = 20_000
# The most elements in all of a program's arrays.
ELEMENTS = 80_000


@dataclass(frozen=True)
class Scope:
    """What a statement may use: loop variables, outermost first, and scalars and rank-0 buffers with their types."""

    loops: tuple[Index, ...] = ()
    values: tuple[tuple[str, str], ...] = ()
    cells: tuple[Array, ...] = ()


@dataclass
class Range:
    starts: list[Index]
    ends: list[Index]
    step: int = 1


class Generator(Program):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.usual = self.rng.choice([*WIDTHS, "f32", "f32", "f32", "f64", "f64", "i32"])
        # Arrays that any statement may access anywhere.
        self.pool: list[Array] = []

    def element(self) -> str:
        return self.usual if self.chance(0.85) else self.rng.choice(list(WIDTHS))

    def extents(self, count: int, trips: int = TRIPS, choices: list[int] = SIZES) -> list[Index]:
        sizes, room = [], trips // max(self.trips, 1)
        for _ in range(count):
            sizes.append(self.rng.choice([size for size in choices if size <= room] or [1]))
            room //= max(sizes[-1], 1)
        self.rng.shuffle(sizes)
        return [self.size(size) for size in sizes]

    def array(self, rank: int, element: str | None = None, reuse: float = 0.3) -> Array:
        known = [array for array in self.pool if len(array.sizes) == rank and element in (None, array.element)]
        if known and self.chance(reuse):
            return self.rng.choice(known)
        self.pool.append(self.argument(element or self.element(), rank))
        return self.pool[-1]

    def read(self, array: Array, indices: list[Index], element: str) -> str:
        return scalars.convert(self, self.load(array, indices), array.element, element)

    @contextmanager
    def loop(self, bounds: Range | Index, result: str = "", carried: str = "") -> Iterator[Index]:
        if isinstance(bounds, Index):
            bounds = Range([Index.of(0)], [bounds])
        name = self.name("i")
        low, high = max(start.low for start in bounds.starts), min(end.high for end in bounds.ends) - 1
        start, end = (
            str(side[0].low) if len(side) == 1 and "{" not in side[0].text else prefix + affine("map", side)
            for prefix, side in [
                ("max " * (len(bounds.starts) > 1), bounds.starts),
                ("min " * (len(bounds.ends) > 1), bounds.ends),
            ]
        )
        step = f" step {bounds.step}" * (bounds.step > 1)
        with self.region(
            f"{result}affine.for {name} = {start} to {end}{step}{carried}", len(range(low, high + 1, bounds.step))
        ):
            yield Index(f"{{{name}}}", low, max(low, high))

    @contextmanager
    def nest(self, extents: list[Index], shuffle: bool = False) -> Iterator[list[Index]]:
        """Yields the loop variables in the order of `extents`, whatever the order of the loops."""
        order = self.rng.sample(range(len(extents)), len(extents)) if shuffle else range(len(extents))
        with ExitStack() as loops:
            variables = {axis: loops.enter_context(self.loop(extents[axis])) for axis in order}
            yield [variables[axis] for axis in range(len(extents))]

    def reduce(
        self, bounds: Range | Index, element: str, inits: list[str], update: Callable[[Index, list[str]], list[str]]
    ) -> list[str]:
        """A loop that carries values."""
        results, carried = [self.name("r") for _ in inits], [self.name("c") for _ in inits]
        types = ", ".join([element] * len(inits))
        pairs = ", ".join(f"{name} = {init}" for name, init in zip(carried, inits, strict=True))
        with self.loop(bounds, f"{', '.join(results)} = ", f" iter_args({pairs}) -> ({types})") as variable:
            self.emit(f"affine.yield {', '.join(update(variable, carried))} : {types}")
        return results

    # Free-form nests.

    def bounds(self, scope: Scope) -> Range:
        [size] = self.extents(1)
        bounds = Range([Index.of(self.rng.choice([0] * 6 + [1, 2, -2]))], [size], self.rng.choice([1] * 8 + [2, 3]))
        if scope.loops and self.chance(0.3):
            outer = self.rng.choice(scope.loops) + self.rng.choice([0, 0, 1, -1])
            if self.chance(0.5):
                bounds.starts.append(outer)
            if len(bounds.starts) == 1 or self.chance(0.3):
                bounds.ends.append(outer + self.rng.choice([0, 3, 8]))
            if outer.low >= 0 and outer.high <= size.high and self.chance(0.6):
                bounds.starts, bounds.ends = bounds.starts[-1:], bounds.ends[-1:]
        return bounds

    def subscript(self, variable: Index, scope: Scope) -> Index:
        unusual = [
            variable + self.rng.choice([-2, -1, 1, 2]),
            variable + self.rng.choice([-1, 1]),
            variable * self.rng.choice([-1, 2, 3]),
            variable + self.rng.choice(scope.loops),
            variable - self.rng.choice(scope.loops),
            variable // self.rng.choice([2, 3]),
            variable % self.rng.choice([2, 5]),
            Index.of(self.rng.choice([0, 1])),
        ]
        return self.rng.choice(unusual) if self.chance(0.2) else variable

    def place(self, scope: Scope, written: bool) -> tuple[Array, list[Index]]:
        if scope.cells and self.chance(0.3):
            return self.rng.choice(scope.cells), []
        most = min(len(scope.loops), 3)
        rank = most if self.chance(0.8 if written else 0.5) else self.rng.randint(0, most)
        variables = list(scope.loops[:rank]) if self.chance(0.6) else self.rng.sample(scope.loops, rank)
        indices = [self.subscript(variable, scope) for variable in variables]
        return self.array(rank, reuse=0.4), indices

    def operand(self, scope: Scope, element: str) -> str:
        if scope.values and self.chance(0.4):
            return scalars.convert(self, *self.rng.choice(scope.values), element)
        if scope.loops and self.chance(0.1):
            index = self.value(f"affine.apply {affine('map', [self.subscript(self.rng.choice(scope.loops), scope)])}")
            return scalars.convert(self, index, "index", element)
        return self.read(*self.place(scope, written=False), element)

    def expression(self, scope: Scope, element: str, *using: str) -> str:
        operands = [self.operand(scope, element) for _ in range(self.rng.randint(1, 2))]
        return scalars.combine(self, element, [*using, *operands])

    def assignment(self, scope: Scope) -> Scope:
        array, indices = self.place(scope, written=True)
        old = [self.load(array, indices)] if self.chance(0.4) else []
        self.store(self.expression(scope, array.element, *old), array, indices)
        return scope

    def inner_loop(self, scope: Scope) -> Scope:
        with self.loop(self.bounds(scope)) as variable:
            self.statements(replace(scope, loops=(*scope.loops, variable)))
        return scope

    def carrying_loop(self, scope: Scope) -> Scope:
        element = self.element()

        def update(variable: Index, carried: list[str]) -> list[str]:
            inner = replace(scope, loops=(*scope.loops, variable))
            if self.chance(0.2):
                self.assignment(replace(inner, values=((carried[0], element),)))
            updated = [self.expression(inner, element, value) for value in carried]
            return updated[::-1] if self.chance(0.2) else updated

        inits = [scalars.constant(self, element) for _ in range(self.rng.choice([1, 1, 2]))]
        for result in self.reduce(self.bounds(scope), element, inits, update):
            scope = self.keep(scope, result, element)
        return scope

    def keep(self, scope: Scope, value: str, element: str) -> Scope:
        array, indices = self.place(scope, written=True)
        self.store(scalars.convert(self, value, element, array.element), array, indices)
        return replace(scope, values=(*scope.values, (value, element)))

    def branches(self, header: str, then: Scope, otherwise: Scope) -> Scope:
        if self.chance(0.3):
            element, result = self.element(), self.name("r")
            for line, scope in (f"{result} = {header} -> ({element})", then), ("else", otherwise):
                with self.region(line):
                    self.emit(f"{header.split('.')[0]}.yield {self.expression(scope, element)} : {element}")
            return self.keep(otherwise, result, element)
        with self.region(header):
            self.statements(then)
        if self.chance(0.4):
            with self.region("else"):
                self.statements(otherwise)
        return otherwise

    def affine_guard(self, scope: Scope) -> Scope:
        variable, other = self.rng.choice(scope.loops), self.rng.choice(scope.loops)
        if self.chance(0.4):
            # Inside, accesses may rely on the guard to stay in bounds.
            narrow = replace(variable, low=variable.low + 1, high=max(variable.low + 1, variable.high - 1))
            condition = affine("set", [variable - narrow.low, self.size(narrow.high) - variable], " >= 0")
            loops = tuple(narrow if loop is variable else loop for loop in scope.loops)
            return self.branches(f"affine.if {condition}", replace(scope, loops=loops), scope)
        tests = [
            (variable - other + 1, " >= 0"),
            (variable * 2 - other, " == 0"),
            (variable % 3, " == 0"),
            (variable - 3, " >= 0"),
        ]
        test, relation = self.rng.choice(tests)
        return self.branches(f"affine.if {affine('set', [test], relation)}", scope, scope)

    def data_guard(self, scope: Scope) -> Scope:
        element = self.element()
        condition = scalars.compare(self, element, self.operand(scope, element), self.operand(scope, element))
        return self.branches(f"scf.if {condition}", scope, scope)

    def local_scalar(self, scope: Scope) -> Scope:
        cell = self.temporary("memref.alloca", self.element(), 0)
        self.store(self.expression(scope, cell.element), cell, [])
        inner = self.statement(replace(scope, cells=(*scope.cells, cell)))
        return self.keep(inner, self.load(cell, []), cell.element)

    def local_array(self, scope: Scope) -> Scope:
        """Fills a temporary, and then reads it backwards."""
        array = self.temporary("memref.alloca", self.element(), 1)
        length = self.rng.randint(1, 4)
        with self.loop(Index.of(length)) as i:
            self.store(self.expression(replace(scope, loops=(*scope.loops, i)), array.element), array, [i])
        with self.loop(Index.of(length)) as i:
            self.keep(replace(scope, loops=(*scope.loops, i)), self.load(array, [i * -1]), array.element)
        return scope

    def statement(self, scope: Scope) -> Scope:
        room = max(0, 4 - len(scope.loops)) if self.depth < 6 and len(self.lines) < 70 else 0
        weights = {
            self.assignment: 6 if scope.loops else 0.5,
            self.inner_loop: room * room,
            self.carrying_loop: room * 0.6,
            self.affine_guard: room * 0.6 * bool(scope.loops),
            self.data_guard: room * 0.4,
            self.local_scalar: room * 0.4,
            self.local_array: room * 0.15,
        }
        return self.rng.choices(list(weights), list(weights.values()))[0](scope)

    def statements(self, scope: Scope) -> None:
        for _ in range(self.rng.choice([1, 1, 1, 2, 2, 3])):
            scope = self.statement(scope)

    # Nests of the shapes that have strategies of their own, and near misses.

    def free_form(self) -> None:
        self.inner_loop(Scope())

    def contraction(self) -> None:
        """Each loop indexes two of the three arrays, or all of them."""
        roles = ["AC", "BC", "AB", *self.rng.choice([[], [], [], ["ABC"], ["AB"], ["AC"]])]
        extents = self.extents(
            len(roles), CONTRACTION_TRIPS, SIZES if self.chance(0.6) else [8, 16, 33, 64, 68, 128, 132]
        )
        element = self.element()
        axes = {name: [axis for axis, role in enumerate(roles) if name in role] for name in "ABC"}
        for used in axes.values():
            self.rng.shuffle(used)
        arrays = {
            name: self.array(len(used), element if self.chance(0.9) else None, 0.15) for name, used in axes.items()
        }
        result, element = arrays["C"], arrays["C"].element
        add, multiply = ("addf", "mulf") if is_float(element) else ("addi", "muli")
        if self.chance(0.25):
            add, multiply = scalars.operator(self, element), scalars.operator(self, element)
        summed = [axis for axis, role in enumerate(roles) if "C" not in role]
        window, triangle = self.chance(0.1), self.chance(0.1)

        def accumulate(variables: dict[int, Index], total: str) -> str:
            indices = {name: [variables[axis] for axis in axes[name]] for name in "AB"}
            if window:
                indices["A"][0] += variables[summed[0]]
            left, right = (self.read(arrays[name], indices[name], element) for name in "AB")
            return scalars.binary(self, element, total, scalars.binary(self, element, left, right, multiply), add)

        def in_memory(variables: dict[int, Index]) -> None:
            at = [variables[axis] for axis in axes["C"]]
            with ExitStack() as guard:
                if triangle:
                    guard.enter_context(self.region(f"affine.if {affine('set', [at[0] - at[1]], ' >= 0')}"))
                self.store(accumulate(variables, self.load(result, at)), result, at)

        def in_register(variables: dict[int, Index], remaining: list[int], total: str) -> str:
            if not remaining:
                return accumulate(variables, total)
            axis, *rest = remaining
            return self.reduce(
                extents[axis], element, [total], lambda k, sums: [in_register(variables | {axis: k}, rest, sums[0])]
            )[0]

        if self.chance(0.4):
            with self.nest(extents, shuffle=True) as variables:
                return in_memory(dict(enumerate(variables)))
        with self.nest([extents[axis] for axis in axes["C"]], shuffle=True) as at:
            outer = dict(zip(axes["C"], at, strict=True))
            start = (
                scalars.constant(self, element)
                if self.chance(0.5)
                else scalars.combine(self, element, [self.load(result, at)])
            )
            if self.chance(0.5):
                total = in_register(outer, summed, start)
                bias = [self.read(self.array(1), at[-1:], element)] if self.chance(0.3) else []
                return self.store(scalars.combine(self, element, [total, *bias]), result, at)
            self.store(start, result, at)
            with self.nest([extents[axis] for axis in summed]) as inner:
                in_memory(outer | dict(zip(summed, inner, strict=True)))

    def stencil(self) -> None:
        rank, element = self.rng.choice([1, 1, 2, 2, 3]), self.element()
        grids = [self.array(rank, element) for _ in range(self.rng.choice([1, 2, 2, 2]))]
        with self.nest([self.size(self.rng.choice([0, 1, 2, 3, 5])) for _ in range(self.rng.randint(0, 1))]):
            extents, radius = self.extents(rank), self.rng.choice([1, 1, 2])
            for source, target in zip(grids, reversed(grids), strict=True):
                with self.nest(extents, self.chance(0.2)) as variables:
                    points = [
                        [i + self.rng.randint(0, 2 * radius) for i in variables] for _ in range(self.rng.randint(2, 5))
                    ]
                    value = scalars.combine(self, element, [self.load(source, point) for point in points])
                    self.store(value, target, [i + radius for i in variables])

    def row_reduction(self) -> None:
        """Reduces rows or columns, and then perhaps uses the result along them."""
        rows, columns = self.extents(2)
        matrix, order = self.array(2), self.rng.choice([1, 1, -1])
        element = matrix.element
        with self.loop(rows) as i:

            def update(j: Index, carried: list[str]) -> list[str]:
                return [scalars.binary(self, element, carried[0], self.load(matrix, [i, j][::order]))]

            [total] = self.reduce(columns, element, [scalars.constant(self, element)], update)
            self.store(total, self.array(1, element), [i])
            if self.chance(0.5):
                with self.loop(columns) as j:
                    self.store(update(j, [total])[0], self.array(2, element), [i, j][::order])

    def through_temporary(self) -> None:
        extents = self.extents(self.rng.randint(1, 2))
        temporary = self.temporary("memref.alloc", self.element(), len(extents))
        with self.nest(extents, shuffle=True) as variables:
            self.store(self.expression(Scope(tuple(variables)), temporary.element), temporary, variables)
        with self.nest(extents, shuffle=True) as variables:
            value = self.load(temporary, [i * self.rng.choice([1, 1, -1]) for i in variables])
            self.keep(Scope(tuple(variables)), value, temporary.element)
        self.emit(f"memref.dealloc {temporary.name} : <{temporary.name}>")


def generate(seed: int) -> str:
    rng = random.Random(seed)
    while True:
        g = Generator(rng)
        kinds = [g.free_form, g.contraction, g.stencil, g.row_reduction, g.through_temporary]
        for kind in rng.choices(kinds, [10, 4, 3, 1.5, 1.5], k=rng.choice([1, 1, 1, 2, 2, 3])):
            kind()
        if sum(math.prod(array.sizes) for array in g.arrays) <= ELEMENTS:
            return g.text()
