"""Random products and maps that are written in ways that hide their parallelism, and near misses of those ways."""

import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from contractions import MOST_TRIPS, Contraction, Loop, first_that_fits
from program import Array, Index, is_float


class Idiom(Contraction):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        if self.sum_type == "f16":
            self.sum_type = "f32"
        self.rows, self.columns = (self.loop([1, 5, 17, 33, 70, 140]) for _ in range(2))
        self.terms = self.loop([0, 1, 8, 9, 16, 23, 40])

    def loop(self, counts: list[int]) -> Loop:
        return Loop("", self.rng.choice(counts), self.rng.choice([0, 0, 0, 2]))

    @contextmanager
    def over(self, *loops: Loop) -> Iterator[list[Index]]:
        with ExitStack() as stack:
            for loop in loops:
                stack.enter_context(self.region(self.header(loop)))
            yield [loop.index for loop in loops]

    def array(self, rank: int) -> Array:
        return self.argument(self.sum_type, rank)

    def operand(self, *indices: Index) -> str:
        """An element of a new array, with its subscripts in any order."""
        value = self.load(self.argument(self.operand_type, len(indices)), self.rng.sample(indices, len(indices)))
        is_wide = self.operand_type == self.sum_type
        return value if is_wide else self.value(f"arith.extf {value} : {self.operand_type} to {self.sum_type}")

    def product(self, row: list[Index], column: Index, total: str | None = None) -> str:
        def term() -> str:
            factors = self.operand(*row, self.terms.index), self.operand(column, self.terms.index)
            return self.apply("mul", *factors)

        return self.carry([self.terms], total or self.constant(0), "add", term)

    def accumulate(self, operation: str, value: str, array: Array, indices: list[Index]) -> None:
        self.store(self.apply(operation, self.load(array, indices), value), array, indices)

    def swept(self) -> None:
        """Each row of a product is reduced, in an order that may matter."""
        best, tag = self.array(1), self.array(1)
        loops = self.rng.sample([self.rows, self.columns], 2) if self.chance(0.3) else [self.rows, self.columns]
        if self.chance(0.2):
            loops[1].below = loops[0]
        with self.over(*loops):
            row, column = self.rows.index, self.columns.index
            result = self.product([row], column, self.load(best, [row]) if self.chance(0.08) else None)
            if self.chance(0.5):
                self.accumulate(self.rng.choice(["add", "min", "max"]), result, best, [row])
                return
            old, compare = self.load(best, [row]), "cmpf olt" if is_float(self.sum_type) else "cmpi slt"
            is_better = self.value(f"arith.{compare}, {result}, {old} : {self.sum_type}")
            for array, new in (tag, self.load(self.array(1), [column])), (best, result):
                kept = self.load(array, [row])
                self.store(self.value(f"arith.select {is_better}, {new}, {kept} : {self.sum_type}"), array, [row])

    def swept_in_scalars(self) -> None:
        with self.over(self.rows) as [row]:
            operation = self.rng.choice(["add", "max"])
            total = self.carry(
                [self.columns], self.operand(row), operation, lambda: self.product([row], self.columns.index)
            )
            self.store(total, self.array(1), [row])

    def two_products(self) -> None:
        result = self.array(2)
        with self.over(self.rows, self.columns) as [row, column]:
            first = self.product([row], column)
            if self.chance(0.5):
                self.store(self.product([row], column, first), result, [row, column])
                return
            totals = [self.name("v") for _ in range(4)]
            types, zero = f"{self.sum_type}, {self.sum_type}", self.constant(0)
            carried = f"iter_args({totals[2]} = {first}, {totals[3]} = {zero}) -> ({types})"
            with self.region(f"{totals[0]}, {totals[1]} = {self.header(self.terms)} {carried}"):
                shared = self.operand(row, self.terms.index)
                terms = [self.apply("mul", shared, self.operand(column, self.terms.index)) for _ in range(2)]
                sums = [self.apply("add", total, term) for total, term in zip(totals[2:], terms, strict=True)]
                self.emit(f"affine.yield {', '.join(sums)} : {types}")
            self.store(self.apply("max", *totals[:2]), result, [row, column])

    def mirrored(self) -> None:
        result, self.columns.above = self.array(2), self.rows
        with self.over(self.rows, self.columns) as [row, column]:
            with self.over(self.terms) as [term]:
                self.accumulate(
                    "add", self.apply("mul", self.operand(row, term), self.operand(column, term)), result, [row, column]
                )
            self.store(self.apply("mul", self.load(result, [row, column]), self.constant(3)), result, [column, row])

    def centre(self, array: Array, row: list[Index]) -> None:
        """Takes the greatest element of a row from all of them."""
        greatest = self.carry(
            [self.columns], self.constant(0), "max", lambda: self.load(array, [*row, self.columns.index])
        )
        with self.over(self.columns) as [column]:
            self.accumulate("sub", greatest, array, [*row, column])

    def recurrent(self) -> None:
        states, steps = self.array(3), self.loop([1, 2, 3])
        self.rows.count, self.columns.count = min(self.rows.count, 33), min(self.columns.count, 33)
        self.terms.count, self.terms.start = self.columns.count, self.columns.start
        with self.over(*self.rng.sample([steps, self.rows], 2)):
            step, row = steps.index, self.rows.index
            with self.over(self.columns) as [column]:

                def term() -> str:
                    state = self.load(states, [step, row, self.terms.index])
                    return self.apply("mul", state, self.operand(self.terms.index, column))

                total = self.carry([self.terms], self.constant(0), "add", term)
                bounded = self.apply("max", self.apply("min", total, self.constant(3)), self.constant(-3))
                self.store(bounded, states, [step + 1, row, column])
            if self.chance(0.5):
                self.centre(states, [step + 1, row])

    def scratch(self) -> None:
        """Each row fills one buffer and then reads it, maybe with an element that an earlier row has left there."""
        is_batched, steps = self.chance(0.3), self.loop([1, 1, 2])
        buffer, result = self.array(1 + is_batched), self.array(2)
        with self.over(*[steps] * (is_batched or self.chance(0.3)), self.rows):
            row, own = self.rows.index, [steps.index] if is_batched else []
            self.columns.below = self.rows if self.chance(0.2) else None
            with self.over(self.columns) as [column]:
                value = self.product([row], column) if self.chance(0.5) else self.load(result, [row, column])
                self.store(value, buffer, [*own, column])
            if self.chance(0.3):
                with self.over(self.columns) as [column]:
                    self.accumulate("add", self.operand(column), buffer, [*own, column])
            with self.over(self.columns) as [column]:
                value = self.load(buffer, [*own, column + self.rng.choice([0, 0, 0, 0, 1])])
                self.accumulate("add", value, result, [row, column])

    def layers(self) -> None:
        """The same buffer holds a hidden layer, which no array of the program is as large as."""
        buffer, result, batch = self.array(1), self.array(3), self.loop([1, 3, 19])
        self.rows.count, self.columns.count = min(self.rows.count, 17), min(self.columns.count, 33)
        with self.over(batch, self.rows) as place:
            with self.over(self.columns) as [column]:
                self.store(self.apply("max", self.product(place, column), self.constant(0)), buffer, [column])
            if self.chance(0.6):
                self.centre(buffer, [])
            with self.over(self.loop([2, 9])) as [output], self.over(self.columns) as [column]:
                term = self.apply("mul", self.load(buffer, [column]), self.operand(column, output))
                self.accumulate("add", term, result, [*place, output])

    def in_place(self) -> None:
        """Each element is made from some that come later, and so still have their old values; or from earlier ones."""
        array, outer = self.array(2), [self.loop([2, 3])] * self.chance(0.3)
        with self.over(*outer, *self.rng.sample([self.rows, self.columns], 2)):
            row, column = self.rows.index + 1, self.columns.index + 1
            if not outer and self.chance(0.4):
                with self.over(Loop("", self.rows.count, self.rows.start, above=self.rows)) as [later]:
                    term = self.apply("mul", self.operand(row, later), self.load(array, [later + 2, column]))
                    self.accumulate("add", term, array, [row, column])
                return
            shifts = [0, 0, 0, 0, 1, 1, 3, -1]
            values = [self.load(array, [row + self.rng.choice(shifts), column + self.rng.choice(shifts)]) for _ in "ab"]
            self.store(self.apply("max", self.apply("sub", *values), self.constant(-9)), array, [row, column])

    def window(self) -> None:
        """A filter of one or two dimensions, with few taps or many."""
        rank = self.rng.choice([1, 2])
        points = [self.rows, self.columns] if rank == 2 else [self.loop([3, 230, 1000, 4500])]
        taps = [self.loop([2, 3, 5, 9, 13] if rank == 2 else [3, 16, 33, 70, 150]) for _ in points]
        for loop in taps:
            loop.is_static = self.chance(0.5)
        source, sign = self.array(rank), self.rng.choice([1, 1, -1])
        slides_down_only = rank == 2 and self.chance(0.3)
        with self.over(*points) as place:

            def term() -> str:
                sliding = [point + tap.index * sign for point, tap in zip(place, taps, strict=True)]
                sliding[-1] = place[-1] if slides_down_only else sliding[-1]
                return self.apply("mul", self.load(source, sliding), self.operand(*(tap.index for tap in taps)))

            self.store(
                self.carry(taps, self.constant(0), self.rng.choice(["add", "max"]), term), self.array(rank), place
            )

    def write(self) -> None:
        products = [self.swept, self.swept_in_scalars, self.two_products, self.mirrored, self.recurrent, self.layers]
        others: list[Callable[[], None]] = [self.scratch, self.in_place, self.window]
        self.rng.choice(products + 2 * others)()


def generate(seed: int) -> str:
    return first_that_fits(Idiom, seed, MOST_TRIPS // 8)
