"""Random time loops around stencils."""

import itertools
import random
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import scalars
from nests import Generator, Range
from program import Array, Index, affine, is_float

EXTENTS = {
    1: [[0], [1], [2], [5], [37], [1031], [2600]],
    2: [[1, 9], [2, 3], [9, 2], [7, 31], [33, 70], [40, 133], [19, 260]],
    3: [[1, 3, 4], [3, 2, 5], [5, 9, 11], [7, 35, 9], [6, 13, 70], [27, 21, 24]],
}
# Grids that have blocks far from all boundaries, if the nest has these attributes and shallow passes.
ROOMY = {
    1: ([700], ["points = 4"]),
    2: ([85, 140], ["points = 2", "ahead = 1"]),
    3: ([50, 32, 32], ["ahead = 1", "threads = array<i64: 8, 4>", "tile = array<i64: 16, 16>"]),
}
ELEMENTS = ["f32"] * 4 + ["f64"] * 3 + ["i32"] * 4 + ["i64", "i16", "i8", "f16"]

Point = list[Index]


@dataclass
class Field:
    array: Array
    plane: list[Index]
    component: Index | None = None

    def at(self, point: Point) -> list[Index]:
        return self.plane + point + ([self.component] if self.component else [])


class StencilGenerator(Generator):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.view_share = self.overlap_share = 0.0
        self.usual = rng.choice(ELEMENTS)
        self.rank = rng.choice([1, 2, 2, 3])
        self.radius = rng.choice([1, 1, 1, 2, 3][: 6 - self.rank])
        lengths, steps = rng.choice(EXTENTS[self.rank]), rng.choice([0, 1, 2, 3, 4, 5, 7, 9, 12, 23, 37])
        self.attributes = [f"depth = {rng.choice([1, 2, 3, 4])}"] if self.chance(0.3) else []
        if self.chance(0.25 if self.rank == 3 else 0.45):
            (lengths, attributes), depth = ROOMY[self.rank], rng.choice([1, 2, 2])
            self.attributes, steps = [f"depth = {depth}", *attributes], 2 * depth + rng.randint(1, 2)
        if self.rank > 1 and self.chance(0.15):
            self.attributes = ["depth = 1", "split = 1", *self.attributes[1:]]
        # The axes whose ends are neighbours, through subscripts or else through ghost cells.
        self.wraps = rng.sample(range(self.rank), rng.randint(1, min(self.rank, 2))) if self.chance(0.25) else []
        self.wrap_style = rng.choice(["mod", "remainder", "select", "ghosts"])
        if self.wraps and self.chance(0.9):
            lengths = [max(n, rng.choice([33, 36, 40])) if axis in self.wraps else n for axis, n in enumerate(lengths)]
        self.sizes = [self.size(length) for length in lengths]
        first = rng.choice([0, 0, 0, 1, 3])
        self.steps = Range([Index.of(first)], [self.size(steps) + first])
        self.time = Index.of(0)
        self.coefficients: list[Array] = []

    def field(self, planes: int = 0) -> Field:
        element = self.usual if self.chance(0.9) else self.rng.choice(ELEMENTS)
        array = self.argument(element, self.rank + planes)
        array.sizes = [1] * planes + [size.high for size in self.sizes]
        return Field(array, [])

    def get(self, field: Field, point: Point, element: str) -> str:
        if self.wrap_style == "ghosts" or not self.wraps:
            return self.read(field.array, field.at(point), element)
        along = [self.wrapped(i, self.sizes[axis]) if axis in self.wraps else i for axis, i in enumerate(point)]
        return self.get_at(field, along, element)

    def apply(self, index: Index) -> str:
        return self.value(f"affine.apply {affine('map', [index])}")

    def get_at(self, field: Field, along: Sequence[Index | str], element: str) -> str:
        """With some subscripts that are values, which stay within the grid."""
        bounds = [i if isinstance(i, Index) else Index.of(0) for i in along]
        self.reference(field.array, field.at(bounds))
        subscripts = [*field.plane, *along, *([field.component] if field.component else [])]
        indices = [i if isinstance(i, str) else self.apply(i + max(0, -i.low)) for i in subscripts]
        value = self.value(f"memref.load {field.array.name}[{', '.join(indices)}] : <{field.array.name}>")
        return scalars.convert(self, value, field.array.element, element)

    def wrapped(self, i: Index, size: Index) -> Index | str:
        if i.low >= 0 and i.high < size.high or size.high == 0:
            return i
        if self.wrap_style == "mod" and "$" not in size.text or size.high < self.radius:
            return i % size.high
        if self.wrap_style != "select":
            return self.value(f"arith.remsi {self.apply(i + size)}, {self.apply(size)} : index")
        chosen = self.apply(i)
        sides = [("slt", Index.of(0), i + size)] * (i.low < 0) + [("sge", size, i - size)] * (i.high >= size.high)
        for test, bound, around in sides:
            is_outside = self.value(f"arith.cmpi {test}, {self.apply(i)}, {self.apply(bound)} : index")
            chosen = self.value(f"arith.select {is_outside}, {self.apply(around)}, {chosen} : index")
        return chosen

    def mix(self, element: str, values: list[str]) -> str:
        """Depends on each value and on their order, and neither dies out nor overflows as the steps go by."""
        if is_float(element):
            keep, add, multiply = self.value(f"arith.constant 0.61 : {element}"), "subf", "mulf"
        else:
            keep, add, multiply = self.value(f"arith.constant 3 : {element}"), "addi", "muli"
        total = values[0]
        for value in values[1:]:
            total = scalars.binary(self, element, scalars.binary(self, element, total, value, add), keep, multiply)
        return total

    @contextmanager
    def sweep(self, margins: list[tuple[int, int]]) -> Iterator[Point]:
        """Loops in any order and direction over the grid, less its margins."""
        order = self.rng.sample(range(self.rank), self.rank) if self.chance(0.2) else range(self.rank)
        point = {}
        with ExitStack() as loops:
            for axis in order:
                is_whole = axis in self.wraps and self.wrap_style != "ghosts"
                (before, after), size = (0, 0) if is_whole else margins[axis], self.sizes[axis]
                if self.chance(0.1):
                    counter = loops.enter_context(self.loop(size - before - after))
                    place = size - after - 1 - counter if self.chance(0.5) else counter + before
                    point[axis] = Index(place.text, before, max(before, size.high - after - 1))
                else:
                    point[axis] = loops.enter_context(self.loop(Range([Index.of(before)], [size - after])))
            yield [point[axis] for axis in range(self.rank)]

    def offsets(self) -> list[tuple[int, ...]]:
        box = list(itertools.product(range(-self.radius, self.radius + 1), repeat=self.rank))
        star = [offset for offset in box if sum(by != 0 for by in offset) <= 1]
        if len(star) < 10 and self.chance(0.4):
            return star
        return self.rng.sample(box if self.chance(0.5) else star, self.rng.randint(2, min(len(star), 5)))

    def extra(self, point: Point, element: str) -> list[str]:
        """Perhaps a coefficient, a source, the time or a coordinate."""
        kind = self.rng.randrange(12)
        if kind < 2:
            if not self.coefficients or self.chance(0.3):
                self.coefficients.append(self.field().array)
            moved = [i + self.rng.choice([0, 0, 0, 1]) for i in point]
            return [self.read(self.rng.choice(self.coefficients), moved, element)]
        if kind < 4:
            indices = self.rng.choice([[self.time], [Index.of(2)], [self.rng.choice(point)], [self.time, point[-1]]])
            return [self.read(self.argument(element, len(indices)), indices, element)]
        if kind < 5:
            index = self.apply(self.rng.choice([self.time, *point]))
            return [scalars.convert(self, index, "index", element)]
        return []

    def neighbours(self, source: Field, point: Point, offsets: list[tuple[int, ...]], element: str) -> list[str]:
        return [self.get(source, [i + by for i, by in zip(point, at, strict=True)], element) for at in offsets]

    def update(self, target: Field, source: Field, *pointwise: Field) -> None:
        """Writes `target` from the neighbours in `source`, and from the same point of other fields."""
        element, offsets = target.array.element, self.offsets()
        style = self.rng.choices(["plain", "loop", "clamped", "guarded"], [8, 1, not self.wraps, 1])[0]
        for axis in self.wraps if self.wrap_style == "ghosts" else []:
            self.ghosts(source, axis)
        margins = [(max(0, -min(along)), max(0, max(along))) for along in zip(*offsets, strict=True)]
        if style == "loop" or self.chance(0.5):
            margins = [(self.radius, self.radius)] * self.rank
        with self.sweep([(0, 0)] * self.rank if style in ("clamped", "guarded") else margins) as point:
            own = [self.get(field, point, element) for field in pointwise] + self.extra(point, element)
            if style == "plain":
                own += self.neighbours(source, point, offsets, element)
            elif style == "loop":
                own.append(self.along_loop(source, point, element))
            elif style == "clamped":
                own += [self.clamped(source, point, offset, element) for offset in offsets[:3]]
            else:
                own.append(self.guarded(source, point, offsets, element))
            self.store(self.mix(element, own), target.array, target.at(point))

    def along_loop(self, source: Field, point: Point, element: str) -> str:
        axis, weights = self.rng.randrange(self.rank), self.argument(element, 1)

        def add(k: Index, total: list[str]) -> list[str]:
            moved = [i + k - self.radius if own == axis else i for own, i in enumerate(point)]
            return [self.mix(element, [total[0], self.get(source, moved, element), self.load(weights, [k])])]

        return self.reduce(Index.of(2 * self.radius + 1), element, [scalars.constant(self, element)], add)[0]

    def clamped(self, source: Field, point: Point, offset: tuple[int, ...], element: str) -> str:
        indices = []
        for i, by, size in zip(point, offset, self.sizes, strict=True):
            step = max(-1, min(by, 1))
            bound = f"affine.max {affine('map', [i + step, Index.of(0)])}"
            indices.append(self.value(f"affine.min {affine('map', [i + step, size - 1])}" if step > 0 else bound))
        return self.get_at(source, indices, element)

    def guarded(self, source: Field, point: Point, offsets: list[tuple[int, ...]], element: str) -> str:
        reach, result = self.radius, self.name("r")
        tests = [test for i, size in zip(point, self.sizes, strict=True) for test in (i - reach, size - reach - 1 - i)]
        inner = [Index(i.text, reach, max(reach, i.high - reach)) for i in point]
        with self.region(f"{result} = affine.if {affine('set', tests, ' >= 0')} -> ({element})"):
            self.emit(f"affine.yield {self.mix(element, self.neighbours(source, inner, offsets, element))} : {element}")
        with self.region("else"):
            self.emit(f"affine.yield {self.get(source, point, element)} : {element}")
        return result

    def copy(self, target: Field, source: Field) -> None:
        with self.sweep([(self.rng.choice([0, self.radius, self.radius]),) * 2] * self.rank) as point:
            self.store(self.get(source, point, target.array.element), target.array, target.at(point))

    def boundary(self, field: Field) -> None:
        """Sets a face of the grid from the points next to it, or adds to one point."""
        element, axis = field.array.element, self.rng.randrange(self.rank)
        if any(size.high < 2 for size in self.sizes):
            return
        if self.chance(0.25):
            point = [self.size(self.rng.randrange(size.high)) for size in self.sizes]
            pulse = self.load(self.argument(element, 1), [self.time])
            return self.store(self.mix(element, [self.get(field, point, element), pulse]), field.array, field.at(point))
        face, inward = self.rng.choice([(Index.of(0), 1), (self.sizes[axis] - 1, -1)])
        with self.nest(self.sizes[:axis] + self.sizes[axis + 1 :]) as along:
            point, inside = ([*along[:axis], at, *along[axis:]] for at in (face, face + inward))
            start = self.get(field, inside, element) if self.chance(0.6) else scalars.constant(self, element)
            self.store(self.mix(element, [start, *self.extra(point, element)]), field.array, field.at(point))

    def ghosts(self, field: Field, axis: int) -> None:
        """Sets each of two faces from the points next to the other."""
        if (size := self.sizes[axis]).high < 2:
            return
        with self.nest(self.sizes[:axis] + self.sizes[axis + 1 :]) as along:
            for ends in (Index.of(0), size - 2), (size - 1, Index.of(1)):
                point, far = ([*along[:axis], at, *along[axis:]] for at in ends)
                self.store(self.get(field, far, field.array.element), field.array, field.at(point))

    def vectors(self) -> Field:
        """Ping-pong of a few components, which are the first or the last dimension of the arrays."""
        count, is_last = self.rng.randint(2, 3), self.chance(0.6)
        u, v = (self.field(planes=1).array for _ in range(2))
        for array in u, v:
            array.sizes = [*array.sizes[1:], count] if is_last else [count, *array.sizes[1:]]
            array.dynamic[-1 if is_last else 0] = False

        def part(array: Array, component: Index) -> Field:
            return Field(array, [], component) if is_last else Field(array, [component])

        with self.loop(Index.of(count)) as component:
            self.update(part(v, component), part(u, component))
        for number in range(count):
            self.update(part(u, Index.of(number)), part(v, Index.of((number + 1) % count)))
        return part(u, Index.of(0))

    def red_black(self) -> Field:
        """Relaxes in place the points of one colour and then those of the other, unless a neighbour has the same."""
        u, source = self.field(), self.field()
        offsets = [offset for offset in self.offsets() if sum(offset) % 2 or self.chance(0.1)]
        offsets = offsets or [(1,) + (0,) * (self.rank - 1)]
        margins = [(self.radius, self.radius)] * self.rank
        for colour in range(2):
            with ExitStack() as regions:
                if self.chance(0.5):
                    point = regions.enter_context(self.sweep(margins))
                    parity = sum(point, Index.of(colour)) % 2
                    regions.enter_context(self.region(f"affine.if {affine('set', [parity], ' == 0')}"))
                else:
                    ranges = [Range([Index.of(self.radius)], [size - self.radius]) for size in self.sizes]
                    point = [regions.enter_context(self.loop(along)) for along in ranges[:-1]]
                    first = sum(point, Index.of(colour)) % 2 + self.radius
                    point.append(regions.enter_context(self.loop(Range([first], ranges[-1].ends, 2))))
                values = [*self.neighbours(u, point, offsets, self.usual), self.get(source, point, self.usual)]
                total = scalars.convert(self, self.mix(self.usual, values), self.usual, u.array.element)
                self.store(total, u.array, u.at(point))
        return u

    def ping_pong(self) -> Field:
        u, v = self.field(), self.field()
        self.update(v, u)
        if self.chance(0.2):
            self.boundary(v)
        self.update(u, v)
        return u

    def copy_back(self) -> Field:
        u, new = self.field(), self.field()
        if self.chance(0.3):
            # Nothing else is in it, and reading that would be an error.
            new = Field(self.temporary("memref.alloc", self.usual, self.rank), [])
            with self.sweep([(self.radius, self.radius)] * self.rank) as point:
                self.store(
                    self.mix(self.usual, self.neighbours(u, point, self.offsets(), self.usual)), new.array, point
                )
            with self.sweep([(self.radius, self.radius)] * self.rank) as point:
                self.store(self.get(new, point, u.array.element), u.array, point)
            self.emit(f"memref.dealloc {new.array.name} : <{new.array.name}>")
        else:
            self.update(new, u)
            self.copy(u, new)
        return u

    def taking_turns(self) -> Field:
        levels, array = self.rng.choice([2, 2, 3]), self.field(planes=1).array
        *older, now, new = (Field(array, [(self.time + level) % levels]) for level in range(levels))
        self.update(new, now, *older)
        return new

    def staggered(self) -> Field:
        fields = [self.field() for _ in range(self.rng.randint(2, 3))]
        for target, source in zip(fields, fields[-1:] + fields, strict=False):
            self.update(target, source, target)
        return self.rng.choice(fields)

    def three_levels(self) -> Field:
        old, now, new = self.field(), self.field(), self.field()
        self.update(new, now, old)
        self.copy(old, now)
        self.copy(now, new)
        return now

    def sharing_loops(self) -> Field:
        """Two updates in one nest, which are a stencil only if the second needs nothing that comes later."""
        u, v, w = self.field(), self.field(), self.field()
        with self.sweep([(self.radius, self.radius)] * self.rank) as point:
            for target, source in (v, u), (w, self.rng.choice([u, u, v])):
                values = self.neighbours(source, point, self.offsets()[:2], target.array.element)
                self.store(self.mix(target.array.element, values), target.array, point)
        self.update(u, w, v)
        return u

    def text_with_attributes(self) -> str:
        if self.attributes:
            self.lines[-1] += f" {{{', '.join(f'terrace.{attribute}' for attribute in self.attributes)}}}"
        return self.text()


def generate(seed: int) -> str:
    g = StencilGenerator(random.Random(seed))
    kinds = [
        g.ping_pong,
        g.copy_back,
        g.taking_turns,
        g.staggered,
        g.three_levels,
        g.sharing_loops,
        g.vectors,
        g.red_black,
    ]
    if g.rank == 3 and g.chance(0.1):
        g.attributes[:2] = ["depth = 1"]
        g.wraps = [] if g.wrap_style == "ghosts" else g.wraps
        g.update(g.field(), g.field(), g.field())
        return g.text_with_attributes()
    with g.loop(g.steps) as g.time:
        field = g.rng.choices(kinds, [3, 2, 2, 2, 1, 1, 1, 1])[0]()
        for _ in range(g.rng.choice([0, 0, 1, 2])):
            g.boundary(field)
    return g.text_with_attributes()
