"""Random recurrences, eliminations and closures."""

import random
from collections.abc import Callable
from contextlib import ExitStack

import scalars
from nests import Generator, Range
from program import Array, Index, affine, is_float

# Integers wrap where floats would all end as infinities, so they show more.
ELEMENTS = ["i32"] * 5 + ["i64", "i16", "i8", "f32", "f64", "f16"]
TABLES = {
    2: [[0, 5], [1, 1], [1, 40], [9, 2], [17, 23], [33, 21], [40, 70], [70, 100]],
    3: [[2, 0, 3], [3, 5, 7], [9, 10, 13], [5, 19, 11]],
}
SIDES = [0, 1, 2, 7, 8, 9, 16, 17, 23, 33, 41]
LENGTHS = [0, 1, 31, 33, 64, 70, 97, 133, 200]

Point = list[Index]


class WavefrontGenerator(Generator):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.overlap_share = 0.0
        self.usual = rng.choice(ELEMENTS)
        self.is_sum = self.chance(0.6)

    def new(self, rank: int) -> Array:
        return self.argument(self.usual, rank)

    def steer(self, attributes: str) -> None:
        """Small tiles make many blocks of a small nest."""
        if self.chance(0.85):
            self.lines[-1] += f" {{{attributes}}}"

    def mix(self, values: list[str]) -> str:
        """A value that changes with each of `values`, and with their order."""
        result, odd = values[0], "0.5" if is_float(self.usual) else "3"
        for value in values[1:]:
            factor = self.value(f"arith.constant {odd} : {self.usual}")
            scaled = scalars.binary(self, self.usual, result, factor, self.operation("mul"))
            result = scalars.binary(self, self.usual, scaled, value, self.operation(self.rng.choice(["add", "sub"])))
        return scalars.perturb(self, self.usual, result) if self.chance(0.1) else result

    def operation(self, stem: str) -> str:
        return stem + ("f" if is_float(self.usual) else "i")

    def assign(self, array: Array, at: Point, values: list[str]) -> None:
        """Stores a mix of the values, now and then only if a condition on them holds."""
        with ExitStack() as stack:
            if self.chance(0.12):
                stack.enter_context(self.region(f"scf.if {scalars.compare(self, self.usual, values[0], values[-1])}"))
            self.store(self.mix(values), array, at)

    def recurrence(self) -> None:
        rank = self.rng.choice([2, 2, 2, 3])
        extents = [self.size(extent) for extent in self.rng.choice(TABLES[rank])]
        # No outer loop, sweeps over the same table, or a batch of tables.
        outer = self.rng.choice(["", "", "sweeps", "sweeps", "batch"])
        tables = [self.new(rank + (outer == "batch")) for _ in range(self.rng.choice([1, 1, 2]))]
        order, mirrored = self.rng.sample(range(rank), rank), [self.chance(0.2) for _ in range(rank)]
        period = self.rng.choice([2, 2, 3]) if rank == 2 and self.chance(0.2) else 0
        with ExitStack() as stack:
            plane = [stack.enter_context(self.loop(self.size(self.rng.choice([1, 2, 3]))))] if outer else []
            point: Point = []
            for extent in extents:
                bounds = Range([Index.of(0)], [extent])
                if point and self.chance(0.2):
                    bounds.starts += [point[-1] - self.rng.choice([0, 6])] * self.chance(0.6)
                    bounds.ends += [point[-1] + self.rng.choice([1, 9])] * self.chance(0.6)
                point.append(stack.enter_context(self.loop(bounds)))

            def at(offsets: list[int]) -> Point:
                along = [point[axis] + offsets[axis] for axis in range(rank)]
                along[0] = along[0] % period if period else along[0]
                along = [(extents[axis] - along[axis] if mirrored[axis] else along[axis]) + 2 for axis in order]
                return plane * (outer == "batch") + along

            has_parallel_rows = self.chance(0.2)
            for table in tables:
                behind = [[-(axis == other) for other in range(rank)] for axis in range(rank)]
                around = [[self.rng.choice([-2, -1, -1, 0, 1]) for _ in point] for _ in range(self.rng.randint(0, 2))]
                if has_parallel_rows:
                    behind = [[-1] + [self.rng.choice([-2, -1, 1]) for _ in point[1:]]]
                    around = [[-1, *offsets[1:]] for offsets in around]
                values = [self.load(tables[-1], at(offsets)) for offsets in behind]
                values += [self.load(self.rng.choice(tables), at(offsets)) for offsets in around]
                for _ in range(self.rng.randint(0, 2)):
                    followed = self.rng.sample(point, self.rng.randint(1, 2))
                    values.append(self.read(self.argument(self.element(), len(followed)), followed, self.usual))
                values += [self.load(tables[0], at([0] * rank))] * (table is not tables[0])
                with ExitStack() as guard:
                    if self.chance(0.12):
                        guard.enter_context(self.region(f"affine.if {affine('set', [point[-1] - 3], ' >= 0')}"))
                    self.assign(table, at([0] * rank), values)
            if self.chance(0.2) and not is_float(self.usual):
                total, place = self.new(1), plane or [Index.of(0)]
                self.store(scalars.binary(self, self.usual, self.load(total, place), values[0], "addi"), total, place)
            if self.chance(0.25):
                self.keep_best(tables[0], at([0] * rank), point, plane)
        tile = ", ".join(str(self.rng.choice([2, 4, 8] if rank == 3 else [4, 8, 16, 32])) for _ in range(rank))
        self.steer(f"terrace.tile = array<i64: {tile}>")

    def keep_best(self, table: Array, at: Point, point: Point, plane: Point) -> None:
        """The best entry and where it is, or something that only looks like that."""
        best, key, kind = self.new(len(plane) + 1), self.load(table, at), "f" if is_float(self.usual) else "i"
        first, second = plane + [Index.of(0)], plane + [Index.of(self.rng.choice([1] * 7 + [0]))]
        so_far = self.load(best, first)
        predicate = self.rng.choice(["ogt", "olt", "oge", "ugt"] if kind == "f" else ["sgt", "slt", "sge", "ule"])
        wins = self.value(f"arith.cmp{kind} {predicate}, {', '.join(self.rng.sample([key, so_far], 2))} : {self.usual}")
        if self.chance(0.3):
            choices = ", ".join([key, so_far][:: self.rng.choice([1, 1, 1, -1])])
            self.store(self.value(f"arith.select {wins}, {choices} : {self.usual}"), best, first)
            return
        with self.region(f"scf.if {wins}"):
            stored = self.rng.choice([key, key, self.load(table, at), self.load(table, at), self.mix([key, key])])
            payload = so_far if self.chance(0.1) else self.load(self.new(len(point)), point)
            for value, place in self.rng.sample([(stored, first), (payload, second)], 2):
                self.store(value, best, place)

    def direction(self, size: Index) -> Callable[[Index], Index]:
        return (lambda index: size - 1 - index) if self.chance(0.3) else (lambda index: index)

    def eliminate(self, target: tuple[Array, Point], factors: list[tuple[Array, Point]]) -> None:
        """An update, which is a sum of products more often than not."""
        own, left, right = (self.load(*place) for place in [target, *factors])
        if self.is_sum:
            product = scalars.binary(self, self.usual, left, right, self.operation("mul"))
            self.store(scalars.binary(self, self.usual, own, product, self.operation("sub")), *target)
        else:
            self.store(self.mix([own, left, right]), *target)

    def finish(self, source: tuple[Array, Point], target: tuple[Array, Point], *others: tuple[Array, Point]) -> None:
        values = [self.load(*place) for place in [source, *others]]
        divides = is_float(self.usual) and len(values) == 2
        self.store(
            scalars.binary(self, self.usual, values[0], values[1], "divf") if divides else self.mix(values * 2), *target
        )

    def elimination(self) -> None:
        """A solve, a factorisation or a closure, or a batch of them."""
        counts = [self.size(self.rng.choice([0, 1, 2, 2, 3])) for _ in range(self.rng.choice([0, 0, 0, 0, 1, 1, 2]))]
        with self.nest(counts) as problem:
            attributes = self.rng.choices([self.solve, self.factorisation, self.closure], [3, 2, 1])[0](list(problem))
        self.steer(attributes)

    def solve(self, problem: Point) -> str:
        """A triangular system, with one right-hand side or several."""
        many = self.chance(0.4)
        size = self.size(self.rng.choice(SIDES if many else LENGTHS))
        turn, order = self.direction(size), self.rng.choice([1, 1, -1])
        matrix, unknowns, side = self.new(len(problem) + 2), self.new(len(problem) + 1 + many), self.rng.choice([1, -1])
        with self.nest([self.size(self.rng.choice(SIDES))] * many) as column:

            def x(i: Index) -> tuple[Array, Point]:
                return unknowns, problem + [turn(i), *column][::side]

            def a(i: Index, k: Index) -> tuple[Array, Point]:
                return matrix, problem + [turn(i), turn(k)][::order]

            with self.loop(size) as i:
                if self.chance(0.3):
                    self.finish(x(i), x(i), a(i, i))
                    with self.loop(Range([i + 1], [size])) as later:
                        self.eliminate(x(later), [a(later, i), x(i)])
                else:
                    total = (self.temporary("memref.alloca", self.usual, 0), []) if self.chance(0.4) else x(i)
                    if total[0] is not unknowns:
                        self.store(self.load(self.new(len(problem) + 1 + many), x(i)[1]), *total)
                    if self.chance(0.25):
                        with self.loop(Range([size - i], [size])) as back:
                            self.eliminate(total, [a(i, size - 1 - back), x(size - 1 - back)])
                    else:
                        with self.loop(Range([Index.of(0)] + [i - 40] * self.chance(0.2), [i])) as k:
                            self.eliminate(total, [a(i, k), x(k)])
                    if total[0] is not unknowns or self.chance(0.8):
                        self.finish(total, x(i), a(i, i))
        return f"terrace.side = {self.rng.choice([8, 16] if many else [32, 64])}, terrace.panel = 2"

    def factorisation(self, problem: Point) -> str:
        """LU or Cholesky's, looking right or left."""
        symmetric = self.chance(0.4)
        size, matrix, order = self.size(self.rng.choice(SIDES)), self.new(len(problem) + 2), self.rng.choice([1, 1, -1])
        turn = self.direction(size)

        def a(i: Index, j: Index) -> tuple[Array, Point]:
            return matrix, problem + [turn(i), turn(j)][::order]

        def update(i: Index, j: Index, k: Index) -> None:
            self.eliminate(a(i, j), [a(i, k), a(j, k) if symmetric else a(k, j)])

        if self.chance(0.5):
            with self.loop(size) as k:
                if symmetric:
                    self.finish(a(k, k), a(k, k))
                with self.loop(Range([k + 1], [size])) as i:
                    self.finish(a(i, k), a(i, k), a(k, k))
                with (
                    self.loop(Range([k + 1], [size])) as i,
                    self.loop(Range([k + 1], [i + 1 if symmetric else size])) as j,
                ):
                    update(i, j, k)
        else:
            with self.loop(size) as i:
                with self.loop(i) as j:
                    with self.loop(j) as k:
                        update(i, j, k)
                    self.finish(a(i, j), a(i, j), a(j, j))
                with self.loop(Range([i], [i + 1 if symmetric else size])) as j, self.loop(i) as k:
                    update(i, j, k)
                if symmetric:
                    self.finish(a(i, i), a(i, i))
        return f"terrace.side = {self.rng.choice([8, 8, 16, 32])}, terrace.panel = {self.rng.choice([1, 2])}"

    def closure(self, problem: Point) -> str:
        bounds = Range([Index.of(self.rng.choice([0, 0, 1]))], [self.size(self.rng.choice(SIDES))])
        matrices, order = (
            [self.new(len(problem) + 2) for _ in range(self.rng.choice([1, 1, 2]))],
            self.rng.choice([1, -1]),
        )
        with self.loop(bounds) as k, self.loop(bounds) as i, self.loop(bounds) as j:
            values = [self.load(self.rng.choice(matrices), problem + at[::order]) for at in ([i, k], [k, j])]
            values += [self.load(self.new(1), [k])] if self.chance(0.2) else []
            for matrix in matrices:
                own = problem + [i, j][::order]
                self.assign(matrix, own, [self.load(matrix, own), *values])
        return f"terrace.side = {self.rng.choice([8, 16, 32])}"


def generate(seed: int) -> str:
    g = WavefrontGenerator(random.Random(seed))
    g.rng.choices([g.recurrence, g.elimination], [5, 6])[0]()
    return g.text()
