"""Random distortions of classic kernels, for the CPU's strategies.

Integers wrap, so their reductions are exact in any order. Floats have no `fastmath` flags, and so have to keep theirs.
"""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from program import Array, Index, Program, affine, is_float


class Classic(Program):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.element = rng.choice(["i32", "i32", "i64", "i16", "f32", "f64"])
        self.view_share = rng.choice([0.0, 0.0, 0.0, 0.5])
        self.overlap_share = rng.choice([0.0] * 9 + [0.3])

    def extent(self, most: int) -> Index:
        return self.size(self.rng.choice([0, 1, 3]) if self.chance(0.04) else self.rng.randint(8, most))

    def array(self, rank: int) -> Array:
        return self.argument(self.element, rank)

    @contextmanager
    def loop(self, first: Index | int, end: Index) -> Iterator[Index]:
        name, start = self.name("i"), Index.of(first)
        bounds = f"max {affine('map', [start])} to min {affine('map', [end])}"
        with self.region(f"affine.for {name} = {bounds}", max(end.high - start.low, 0)):
            yield Index(f"{{{name}}}", start.low, max(end.high - 1, start.low))

    @contextmanager
    def loops(self, *ranges: tuple[Index | int, Index]) -> Iterator[list[Index]]:
        """A loop for each range, in any order."""
        with ExitStack() as stack:
            order = self.rng.sample(range(len(ranges)), len(ranges))
            counters = {which: stack.enter_context(self.loop(*ranges[which])) for which in order}
            yield [counters[which] for which in range(len(ranges))]

    def apply(self, name: str, left: str, right: str) -> str:
        names = {"min": ("minsi", "minimumf"), "max": ("maxsi", "maxnumf")}.get(name, (name + "i", name + "f"))
        return self.value(f"arith.{names[is_float(self.element)]} {left}, {right} : {self.element}")

    def constant(self, number: int) -> str:
        return self.value(f"arith.constant {number / 16 if is_float(self.element) else number} : {self.element}")

    def damped(self, value: str) -> str:
        """Keeps floats from overflowing, and integers from losing their low bits."""
        return self.apply("mul" if is_float(self.element) else "add", value, self.constant(self.rng.choice([1, 3])))

    def product(self, left: str, right: str) -> str:
        return self.damped(self.apply(self.rng.choice(["mul", "mul", "add", "sub"]), left, right))

    def update(self, array: Array, indices: list[Index], value: str, name: str = "") -> None:
        name = name or self.rng.choice(["add", "add", "sub", "max"])
        self.store(self.apply(name, self.load(array, indices), value), array, indices)

    def near(self) -> int:
        """Mostly zero: any other offset changes which transformations are legal."""
        return self.rng.choice([0] * 10 + [1, -1])

    def elimination(self) -> None:
        n, a = self.extent(40), self.array(2)
        with self.loop(1, n) as k:
            with self.loop(k + 1, n) as i:
                self.update(a, [i, k], self.damped(self.load(a, [k, k])), "sub")
            with self.loops((k + 1, n), (k + 1 + self.near(), n)) as (i, j):
                self.update(a, [i, j], self.product(self.load(a, [i, k]), self.load(a, [k + self.near(), j])))

    def left_looking(self) -> None:
        n, a = self.extent(40), self.array(2)
        with self.loop(0, n) as i, self.loop(0, i + self.rng.choice([0, 1])) as j:
            with self.loop(0, j) as k:
                self.update(a, [i, j], self.product(self.load(a, [i, k]), self.load(a, [j, k])))
            self.update(a, [i, j], self.damped(self.load(a, [j, j])), "sub")

    def solve(self) -> None:
        n, rank = self.extent(45), self.rng.choice([1, 2])
        matrix, x = self.array(2), self.array(rank)
        source = x if self.chance(0.6) else self.array(rank)
        with self.loops((0, n), *[(0, self.extent(30))] * (rank - 1)) as (i, *side):
            with self.loop(0, i + self.near()) as k:
                term = self.product(self.load(matrix, [i, k]), self.load(source, [k, *side]))
                self.update(x, [i, *side], term)
            self.update(x, [i, *side], self.load(matrix, [i, i]), "sub")

    def paths(self) -> None:
        n, d = self.extent(24), self.array(2)
        with self.loop(1, n) as k, self.loops((0, n), (0, n)) as (i, j):
            self.update(d, [i, j], self.product(self.load(d, [i, k]), self.load(d, [k + self.near(), j])))

    def recurrence(self) -> None:
        m, n, u, other = self.extent(50), self.extent(70), self.array(2), self.array(2)
        with ExitStack() as stack:
            if self.chance(0.5):
                stack.enter_context(self.loop(0, self.size(self.rng.randint(1, 14))))
            i, j = stack.enter_context(self.loops((2, m), (2, n)))
            value = self.load(other, [i, j])
            for _ in range(self.rng.randint(1, 4)):
                neighbour = self.load(u, [i + self.rng.randint(-2, 1), j + self.rng.randint(-2, 2)])
                value = self.apply(self.rng.choice(["add", "sub", "min"]), value, neighbour)
            self.store(self.damped(value), u, [i, j])

    def passes(self) -> None:
        """Maps, transpositions and sums of rows, columns and all, over a few arrays."""
        m, n = self.extent(60), self.extent(140)
        matrices, rows, columns, totals = ([self.array(rank) for _ in range(2)] for rank in (2, 1, 1, 0))
        turned = self.array(2)
        for _ in range(self.rng.randint(1, 4)):
            with self.loops((0, m), (0, n)) as (i, j):
                places = [(matrices, [i, j]), (matrices, [i, j + self.near()]), (rows, [i]), (columns, [j])]
                places += [([turned], [j, i]), (totals, [])]
                arrays, indices = self.rng.choice(places[:-1])
                value = self.product(self.load(matrices[0], [i, j]), self.load(self.rng.choice(arrays), indices))
                for arrays, indices in self.rng.sample(places, self.rng.choice([1, 1, 2])):
                    if len(indices) == 2 and self.chance(0.6):
                        self.store(value, self.rng.choice(arrays), indices)
                    else:
                        self.update(self.rng.choice(arrays), indices, value)

    def total(self, count: Index, first: Array, second: Array, places: list[list[Index]], is_last: bool) -> str:
        """A sum in a scalar, along the last subscript of both arrays or else along the first."""
        total = self.temporary("memref.alloca", self.element, 0)
        self.store(self.constant(1), total, [])
        with self.loop(0, count) as k:
            left, right = ([*place, k] if is_last else [k, *place] for place in places)
            self.update(total, [], self.product(self.load(first, left), self.load(second, right)))
        return self.load(total, [])

    def statistics(self) -> None:
        m, n, x, y = self.extent(40), self.extent(90), self.array(2), self.array(2)
        is_by_rows = self.chance(0.4)
        with self.loop(0, n) as j:
            total = self.total(m, x, x, [[j], [j + self.near()]], is_by_rows)
            with self.loop(0, m) as i:
                place = [j, i] if is_by_rows else [i, j]
                self.store(self.product(self.load(x, place), total), self.rng.choice([x, y, y]), place)

    def attention(self) -> None:
        m, n, depth = self.extent(40), self.extent(30), self.extent(20)
        queries, keys, values, out, best = (self.array(rank) for rank in (2, 2, 2, 2, 1))
        with self.loop(0, m) as i, self.loop(0, i + 1 if self.chance(0.2) else n) as j:
            weight = self.damped(self.total(depth, queries, keys, [[i], [j]], self.chance(0.7)))
            self.update(best, [self.rng.choice([i, i, j])], weight)
            if self.chance(0.6):
                with self.loop(0, depth) as k:
                    self.update(out, [i, k], self.product(weight, self.load(values, [j, k])))


def generate(seed: int) -> str:
    program = Classic(random.Random(seed))
    kinds = [Classic.elimination, Classic.left_looking, Classic.solve, Classic.paths, Classic.statistics]
    kinds += [Classic.attention, Classic.recurrence, Classic.recurrence, Classic.passes, Classic.passes]
    kinds[seed % len(kinds)](program)
    return program.text()
