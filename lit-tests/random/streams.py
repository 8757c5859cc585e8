"""Random programs of maps, transposes and reductions.

Float sums may be reordered, so their terms are small whole numbers, which every order adds up exactly.
"""

import math
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import scalars
from nests import Generator, Range
from program import Array, Index, affine, is_float

EXTENTS = [0, 1, 3, 9, 12, 13, 16, 20, 24, 32, 33, 40, 64, 68, 72, 100, 128, 260, 520, 1100, 2304, 4500]
POINTS = 12_000
ELEMENTS = 90_000
# These make the versions for long rows run on short ones.
PARAMETERS = {"bytes_in_flight": [16, 16, 32], "longest_row": [0], "least_columns": [1]}
FEW_ROWS = 100


@dataclass
class Field:
    """An array, and the axis of the program's box that each of its dimensions follows."""

    array: Array
    axes: list[int]

    def at(self, point: dict[int, Index]) -> list[Index]:
        return [point[axis] for axis in self.axes]


class Streams(Generator):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.overlap_share, self.view_share = rng.choice([0.0] * 9 + [0.3]), rng.choice([0.0] * 5 + [0.4])
        self.box = self.extents(rng.choice([1, 2, 2, 2, 2, 3, 3, 4]), POINTS, EXTENTS)
        # Rows for a cluster of blocks that each take only what a warp would.
        self.is_spread = self.chance(0.15)
        if self.is_spread:
            self.box = [*self.extents(1, 20, [1, 3, 9, 12, 20]), *self.extents(1, 1100, [130, 260, 391, 500])]
        self.all = list(range(len(self.box)))
        self.kept = sorted(rng.sample(self.all, rng.randrange(len(self.all) > 1, len(self.all))))
        self.kept = [0] if self.is_spread else self.kept
        self.others = [axis for axis in self.all if axis not in self.kept]
        self.fields = [self.field(self.all)]
        # The counter of a loop around it all, if there is one.
        self.step: list[Index] = []

    def field(self, axes: list[int], element: str | None = None) -> Field:
        order = self.rng.sample(axes, len(axes)) if self.chance(0.15) else axes
        return Field(self.argument(element or self.element(), len(axes)), order)

    def side(self) -> list[int]:
        return self.rng.choice([self.kept, self.kept, self.others, []])

    @contextmanager
    def over(self, axes: list[int], outer: dict[int, Index] | None = None) -> Iterator[dict[int, Index]]:
        with self.nest([self.box[axis] for axis in axes], shuffle=self.chance(0.3)) as variables, ExitStack() as guard:
            point = (outer or {}) | dict(zip(axes, variables, strict=True))
            if len(point) > 1 and self.chance(0.08):
                a, b = self.rng.sample(list(point.values()), 2)
                guard.enter_context(self.region(f"affine.if {affine('set', [a - b], ' >= 0')}"))
            if axes and self.step and self.chance(0.3):
                guard.enter_context(self.region(f"affine.if {affine('set', [variables[-1] - self.step[0]], ' >= 0')}"))
            yield point

    def term(self, point: dict[int, Index], element: str, *using: str) -> str:
        """An expression of earlier results and of new inputs."""
        if self.chance(0.3):
            self.fields.append(self.field(self.rng.choice([self.all, self.kept, self.others])))
        known = [field for field in self.fields if set(field.axes) <= set(point)]
        widest = [field for field in known if len(field.axes) == len(point)]
        chosen = self.rng.sample(widest, min(1, len(widest))) + known[-1:] * self.chance(0.7)
        chosen += self.rng.sample(known, min(len(known), self.rng.randint(0, 1)))
        values = [self.read(field.array, field.at(point), element) for field in chosen]
        if point and self.chance(0.1):
            index = self.value(f"affine.apply {affine('map', [self.rng.choice(list(point.values()))])}")
            values.append(scalars.convert(self, index, "index", element))
        return scalars.combine(self, element, [*using, *values])

    def whole(self, element: str) -> str:
        return self.value(f"arith.constant {self.rng.choice([-2, 0, 1, 3])}{'.0' * is_float(element)} : {element}")

    def operator(self, element: str) -> str:
        if not is_float(element):
            return self.rng.choice(["addi", "addi", "subi", "muli", "xori", "maxsi", "minui"])
        return self.rng.choice(["maximumf", "minnumf"] + ["addf", "addf", "subf"] * (element in ("f32", "f64")) * 2)

    def update(self, point: dict[int, Index], element: str, op: str, total: str, *using: str) -> str:
        value = self.term(point, element, *using)
        if op in ("addf", "subf"):
            test = scalars.compare(self, element, value, scalars.constant(self, element))
            value = self.value(f"arith.select {test}, {self.whole(element)}, {self.whole(element)} : {element}")
        flags = " fastmath<reassoc>" * (is_float(element) and self.chance(0.97))
        fused = f"math.fma {value}, {self.whole(element)}, {total}" if op == "addf" and self.chance(0.3) else ""
        updated = self.value(f"{fused or f'arith.{op} {total}, {value}'}{flags} : {element}")
        if self.chance(0.1):
            test = scalars.compare(self, element, value, scalars.constant(self, element))
            return self.value(f"arith.select {test}, {updated}, {total} : {element}")
        return updated

    def accumulator(self, axes: list[int], element: str) -> tuple[Field, str]:
        target, op = self.field(axes, element), self.operator(element)
        earlier = [field for field in self.fields if sorted(field.axes) == axes and field.array.element == element]
        if earlier and op not in ("addf", "subf") and self.chance(0.3):
            return self.rng.choice(earlier), op
        if op in ("addf", "subf") or self.chance(0.5):
            with self.nest([self.box[axis] for axis in axes]) as variables:
                self.store(self.whole(element), target.array, target.at(dict(zip(axes, variables, strict=True))))
        return target, op

    def number(self) -> str:
        return self.usual if self.usual != "i1" else "i32"

    def mapping(self) -> None:
        axes = self.all if self.chance(0.6) else self.side()
        same = [field for field in self.fields if sorted(field.axes) == axes]
        target = self.rng.choice(same) if same and self.chance(0.4) else self.field(axes)
        with self.over(axes) as point:
            self.store(self.term(point, target.array.element), target.array, target.at(point))
        self.fields.append(target)

    def reduction(self) -> None:
        axes, element = self.all if self.chance(0.85) else self.side(), self.number()
        targets = [
            self.accumulator(self.side() if axes is self.all else [], element)
            for _ in range(self.rng.choice([1, 1, 2]))
        ]
        with self.over(axes) as point:
            for target, op in targets:
                total = self.load(target.array, target.at(point))
                self.store(self.update(point, element, op, total), target.array, target.at(point))
        self.fields += [target for target, _ in targets]

    def selection(self) -> None:
        """The best key with where it is, through memory or a conditional store."""
        axes, element = self.side(), self.number()
        best, (place, _) = self.field(axes, element), self.accumulator(axes, "i32")
        with self.over(self.all) as point:
            key, old = self.term(point, element), self.load(best.array, best.at(point))
            position = point[self.rng.choice(self.all)]
            where = scalars.convert(self, self.value(f"affine.apply {affine('map', [position])}"), "index", "i32")
            tests = ["cmpf ogt", "cmpf ole", "cmpf oge", "cmpf ult"] if is_float(element) else ["cmpi sgt", "cmpi ule"]
            sides = ", ".join(self.rng.sample([key, old], 2))
            test = self.value(f"arith.{self.rng.choice(tests)}, {sides} : {element}")
            with ExitStack() as guard:
                if self.chance(0.4):
                    guard.enter_context(self.region(f"scf.if {test}"))
                else:
                    order, earlier = self.rng.choice([1, 1, 1, -1]), self.load(place.array, place.at(point))
                    key = self.value(f"arith.select {test}, {', '.join([key, old][::order])} : {element}")
                    where = self.value(f"arith.select {test}, {', '.join([where, earlier][::order])} : i32")
                self.store(key, best.array, best.at(point))
                self.store(where, place.array, place.at(point))
        self.fields += [place, best]

    def carried(self, point: dict[int, Index], axes: list[int], element: str, op: str, total: str, *using: str) -> str:
        if not axes:
            return self.update(point, element, op, total, *using)

        def body(variable: Index, totals: list[str]) -> list[str]:
            return [self.carried(point | {axes[0]: variable}, axes[1:], element, op, totals[0], *using)]

        return self.reduce(self.box[axes[0]], element, [total], body)[0]

    def normalisation(self) -> None:
        """Passes over each row that carry their results in values, as a softmax does."""
        element, results = self.number(), list[str]()
        outputs = [self.field(self.kept, element), self.field(self.all, element)]
        with self.over(self.kept) as row:
            for _ in range(self.rng.randint(1, 3)):
                results.append(
                    self.carried(row, self.others, element, self.operator(element), self.whole(element), *results[-1:])
                )
            self.store(results[-1], outputs[0].array, outputs[0].at(row))
            with self.over(self.others, row) as point:
                self.store(self.term(point, element, *results), outputs[1].array, outputs[1].at(point))
        self.fields += outputs

    def product(self, point: dict[int, Index], element: str, depth: Index, *using: str) -> str:
        """Each factor follows one side of the box, so no access is new in every iteration."""

        def body(variable: Index, totals: list[str]) -> list[str]:
            sides = ([point[axis] for axis in side] + [variable] for side in (self.kept, self.others))
            factors = [self.load(self.argument(element, len(side)), side) for side in sides]
            return [scalars.binary(self, element, totals[0], scalars.binary(self, element, *factors))]

        return self.reduce(depth, element, [*using, self.whole(element)][:1], body)[0]

    def scratch(self) -> None:
        """Each row fills one buffer, maybe with a product, and then reduces it and reads it again."""
        element, has_product = self.number(), self.chance(0.5)
        output, depth = self.field(self.all, element), self.size(self.rng.choice([0, 2, 3]))
        buffer = self.field(self.rng.choice([self.others] * 3 + [self.kept[:1] + self.others]), element)
        with self.over(self.kept) as row:
            with self.over(self.others, row) as point:
                value = self.product(point, element, depth) if has_product else self.term(point, element)
                self.store(value, buffer.array, buffer.at(point))
            outer, self.fields = self.fields, [buffer]
            results = [
                self.carried(row, self.others, element, self.operator(element), self.whole(element))
                for _ in range(self.rng.choice([0, 1, 1, 2]))
            ]
            self.fields = outer
            with self.over(self.others, row) as point:
                last = self.others[-1]
                moved = point | {last: point[last] + self.rng.choice([0] * 6 + [1])}
                value = self.term(point, element, self.load(buffer.array, buffer.at(moved)), *results)
                if has_product and self.chance(0.3):
                    value = self.product(point, element, depth, value)
                self.store(value, output.array, output.at(point))
        self.fields += [buffer, output]

    def scan(self) -> None:
        """Running results along an axis, which a value or the output itself carries."""
        element, axis = self.number(), self.all[-1] if self.chance(0.9) else self.rng.choice(self.all)
        target, op = self.field(self.all, element), self.operator(element)
        with self.over([other for other in self.all if other != axis]) as row:

            def step(variable: Index, totals: list[str]) -> list[str]:
                point = row | {axis: variable}
                total = self.update(point, element, op, totals[0])
                seen = self.rng.choice([total, totals[0]])
                self.store(
                    self.term(point, element, seen) if self.chance(0.3) else seen, target.array, target.at(point)
                )
                return [total]

            if self.chance(0.25):
                home = self.field(list(row), element)
                self.store(self.whole(element), home.array, home.at(row))
                with self.loop(self.box[axis]) as variable:
                    point, total = row | {axis: variable}, self.load(home.array, home.at(row))
                    self.store(self.update(point, element, op, total), home.array, home.at(row))
                    self.store(self.load(home.array, home.at(row)), target.array, target.at(point))
            elif self.chance(0.6):
                self.reduce(self.box[axis], element, [self.whole(element)], step)
            else:
                self.store(self.whole(element), target.array, target.at(row | {axis: Index.of(0)}))
                with self.loop(Range([Index.of(1)], [self.box[axis]])) as variable:
                    point = row | {axis: variable}
                    total = self.load(target.array, target.at(row | {axis: variable - 1}))
                    self.store(self.update(point, element, op, total), target.array, target.at(point))
        self.fields.append(target)

    def records(self) -> None:
        """A short loop over the fields of records, which have a dimension of their own or lie side by side."""
        element, count, is_flat = self.number(), self.rng.choice([2, 2, 3, 4]), self.chance(0.5)
        source, target = (self.argument(element, len(self.all) + (not is_flat)) for _ in range(2))
        (total, op), spreads = self.accumulator(self.rng.choice([self.all, self.side()]), element), self.chance(0.5)
        with self.over(self.all) as point, self.loop(Range([Index.of(0)], [Index.of(count)])) as part:
            *outer, last = (point[axis] for axis in self.all)
            at = [*outer, last * count + part] if is_flat else [*outer, last, part]
            value = self.read(source, at, element)
            if spreads:
                self.store(self.term(point, element, value), target, at)
            old = self.load(total.array, total.at(point))
            self.store(self.update(point, element, op, old, value), total.array, total.at(point))
        self.fields.append(total)

    def slide(self, source: Field, point: dict[int, Index], element: str, step: Index, totals: list[str]) -> list[str]:
        axis = self.rng.choice(self.all)
        value = self.read(source.array, source.at(point | {axis: point[axis] + step - 1}), element)
        return [scalars.binary(self, element, totals[0], value)]

    def neighbours(self) -> None:
        """Two stencils, of which the second reads the first."""
        source = self.rng.choice([field for field in self.fields if len(field.axes) == len(self.all)])
        for margin in 1, self.rng.choice([1, 2]):
            element = self.element()
            target = Field(self.argument(element, len(self.all)), source.axes)
            with ExitStack() as loops:
                bounds = [Range([Index.of(margin)], [extent - margin]) for extent in self.box]
                point = dict(enumerate(loops.enter_context(self.loop(one)) for one in bounds))
                moves = [{axis: point[axis] + self.rng.randint(-1, 1) for axis in self.all} for _ in range(3)]
                values = [self.read(source.array, source.at(moved), element) for moved in moves]
                value = scalars.combine(self, element, values)
                if self.chance(0.3):
                    [value] = self.reduce(Index.of(3), element, [value], partial(self.slide, source, point, element))
                self.store(value, target.array, target.at(point))
            source = target


def generate(seed: int) -> str:
    rng = random.Random(seed)
    while True:
        g = Streams(rng)
        kinds = [g.mapping, g.reduction, g.selection, g.normalisation, g.neighbours, g.scan, g.records, g.scratch]
        with g.nest([g.size(3)] * g.chance(0.15)) as g.step:
            weights = [3, 4, 1.5, 3, 0, 0, 0, 1] if g.is_spread else [5, 6, 1.5, 3, 1, 2.5, 2, 2.5]
            chosen_kinds = rng.choices(kinds, weights, k=rng.choice([1, 2, 2, 3, 3, 4, 6]))
            for kind in [g.normalisation] * g.is_spread + chosen_kinds[g.is_spread :]:
                kind()
        chosen = [f"terrace.{name} = {rng.choice(values)}" for name, values in PARAMETERS.items() if g.chance(0.4)]
        if g.is_spread:
            chosen = ["terrace.bytes_in_flight = 16", f"terrace.longest_row = {64 if g.usual[1:] == '64' else 128}"]
        rows = max(math.prod(g.box[axis].high for axis in side) for side in (g.kept, g.others) if g.all[-1] not in side)
        chosen.append(f"terrace.least_rows = {1 if rows <= FEW_ROWS and g.chance(0.6) else 1 << 30}")
        g.lines = [line + f" {{{', '.join(chosen)}}}" * (line == "  }") for line in g.lines]
        if sum(math.prod(array.sizes) for array in g.arrays) <= ELEMENTS:
            return g.text()
