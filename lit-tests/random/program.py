"""A program under construction: a function `@work` of loop nests, and a `@main` that calls it and prints its arrays.

Each loop variable carries the range of its values, and arrays grow to hold what is accessed, so no access is out of
bounds. An array's type is therefore known only at the end; until then it is written `<name>`.
"""

import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

WIDTHS = {"i1": 1, "i8": 8, "i16": 16, "i32": 32, "i64": 64, "index": 64, "f16": 16, "bf16": 16, "f32": 32, "f64": 64}


def is_float(element: str) -> bool:
    return "f" in element


@dataclass(frozen=True)
class Index:
    """An affine expression and bounds on its value. `{%name}` in its text is a dimension, and `{$%name}` a symbol."""

    text: str
    low: int
    high: int

    @staticmethod
    def of(value: "Index | int") -> "Index":
        return value if isinstance(value, Index) else Index(str(value), value, value)

    def __add__(self, other: "Index | int") -> "Index":
        term = Index.of(other)
        return (
            self
            if term.text == "0"
            else Index(f"{self.text} + {term.text}", self.low + term.low, self.high + term.high)
        )

    def __mul__(self, factor: int) -> "Index":
        return Index(f"({self.text}) * {factor}", *sorted((self.low * factor, self.high * factor)))

    def __sub__(self, other: "Index | int") -> "Index":
        return self + (other * -1 if isinstance(other, Index) else -other)

    def __floordiv__(self, divisor: int) -> "Index":
        return Index(f"({self.text}) floordiv {divisor}", self.low // divisor, self.high // divisor)

    def __mod__(self, divisor: int) -> "Index":
        return Index(f"({self.text}) mod {divisor}", 0, divisor - 1)

    def subscript(self) -> str:
        return " ".join(self.text.replace("{$", "symbol(").replace("{", "(").replace("}", ")").split())


def affine(kind: str, results: list[Index], suffix: str = "") -> str:
    """An `affine_map` or `affine_set` of `results`, applied to its operands."""
    text = ", ".join(result.text + suffix for result in results)
    names = list(dict.fromkeys(piece.split("}")[0] for piece in text.split("{")[1:]))
    dims, symbols = [name for name in names if name[0] != "$"], [name for name in names if name[0] == "$"]
    parameters = []
    for letter, group in ("d", dims), ("s", symbols):
        parameters.append(", ".join(f"{letter}{position}" for position in range(len(group))))
        for position, name in enumerate(group):
            text = text.replace(f"{{{name}}}", f"{letter}{position}")
    arrow = "->" if kind == "map" else ":"
    operands = f"({', '.join(dims)})[{', '.join(name[1:] for name in symbols)}]"
    return f"affine_{kind}<({parameters[0]})[{parameters[1]}] {arrow} ({text})>{operands}"


@dataclass(eq=False)
class Array:
    name: str
    element: str
    sizes: list[int]
    # Which buffer of `@main` holds it. Temporaries have none, and arrays that share one overlap.
    buffer: int | None
    dynamic: list[bool]
    # "dense", or else whether the type states the strides and offset: "static" or "dynamic".
    layout: str = "dense"
    strides: list[int] = field(default_factory=list)
    offset: int = 0

    def place(self, rng: random.Random) -> None:
        """Chooses the strides and offset, now that the sizes are known."""
        order, gaps, stride = list(range(len(self.sizes))), [0], 1
        if self.layout != "dense":
            self.offset, gaps, stride = rng.choice([0, 1, 3, 4, 8, 50]), [0, 1, 4], rng.choice([1, 1, 1, 2])
            if rng.random() < 0.3:
                rng.shuffle(order)
        self.strides = [0] * len(order)
        for axis in reversed(order):
            self.strides[axis] = stride
            stride = stride * self.sizes[axis] + rng.choice(gaps)
            if self.layout != "dense":
                # Rarely, rows overlap each other.
                stride = max(1, stride - (2 if rng.random() < 0.03 else 0))

    def span(self) -> int:
        reach = sum((size - 1) * stride for size, stride in zip(self.sizes, self.strides, strict=True))
        return self.offset + (reach + 1 if math.prod(self.sizes) else 0)

    def type(self, layout: str | None = None, dynamic: list[bool] | None = None) -> str:
        shape = "".join(
            "?x" if free else f"{size}x" for size, free in zip(self.sizes, dynamic or self.dynamic, strict=True)
        )
        suffixes = {
            "dense": "",
            "static": f", strided<{self.strides}, offset: {self.offset}>",
            "dynamic": f", strided<[{', '.join('?' * len(self.sizes))}], offset: ?>",
        }
        return f"memref<{shape}{self.element}{suffixes[layout or self.layout]}>"


class Program:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.lines: list[str] = []
        self.arrays: list[Array] = []
        self.parameters: dict[str, int] = {}
        # The element type of each buffer.
        self.buffers: list[str] = []
        # How many times, at most, the place being written runs.
        self.trips = 1
        self.depth = 1
        self.names = 0
        self.dynamic_share = self.rng.choice([0.0, 0.5, 1.0, 1.0])
        self.view_share = self.rng.choice([0.0, 0.0, 0.5])
        self.overlap_share = self.rng.choice([0.0, 0.0, 0.0, 0.4])
        # By how much an argument may be larger than its accesses need.
        self.slack = [0, 0, 0, 1, 3]
        # Whether floats are -3, -1, 1 or 3, whose sums are exact in any order.
        self.small_floats = False

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def name(self, stem: str) -> str:
        self.names += 1
        return f"%{stem}{self.names}"

    def emit(self, line: str) -> None:
        self.lines.append("  " * self.depth + line)

    def value(self, operation: str) -> str:
        name = self.name("v")
        self.emit(f"{name} = {operation}")
        return name

    @contextmanager
    def region(self, header: str, trips: int = 1) -> Iterator[None]:
        if header == "else":
            self.lines[-1] += " else {"
        else:
            self.emit(header + " {")
        outer = self.trips
        self.depth, self.trips = self.depth + 1, outer * trips
        yield
        self.depth, self.trips = self.depth - 1, outer
        self.emit("}")

    def size(self, value: int) -> Index:
        """A constant, or a parameter that will have this value."""
        if not self.chance(self.dynamic_share):
            return Index.of(value)
        same = [name for name, known in self.parameters.items() if known == value]
        name = same[0] if same else self.name("n")
        self.parameters[name] = value
        return Index(f"{{${name}}}", value, value)

    def argument(self, element: str, rank: int) -> Array:
        peers = [number for number, known in enumerate(self.buffers) if known == element]
        if peers and self.chance(self.overlap_share):
            buffer = self.rng.choice(peers)
        else:
            buffer = len(self.buffers)
            self.buffers.append(element)
        dynamic = [self.chance(self.dynamic_share) for _ in range(rank)]
        layout = self.rng.choice(["static", "dynamic"]) if self.chance(self.view_share) else "dense"
        self.arrays.append(Array(self.name("A"), element, [0] * rank, buffer, dynamic, layout))
        return self.arrays[-1]

    def temporary(self, operation: str, element: str, rank: int) -> Array:
        array = Array(self.name("T"), element, [1] * rank, None, [False] * rank)
        self.arrays.append(array)
        self.emit(f"{array.name} = {operation}() : <{array.name}>")
        return array

    def reference(self, array: Array, indices: list[Index]) -> str:
        """The text of an access. Subscripts that could be negative are shifted."""
        indices = [index + max(0, -index.low) for index in indices]
        if self.trips:
            array.sizes = [max(size, index.high + 1) for size, index in zip(array.sizes, indices, strict=True)]
        return f"{array.name}[{', '.join(index.subscript() for index in indices)}] : <{array.name}>"

    def load(self, array: Array, indices: list[Index]) -> str:
        return self.value(f"affine.load {self.reference(array, indices)}")

    def store(self, value: str, array: Array, indices: list[Index]) -> None:
        self.emit(f"affine.store {value}, {self.reference(array, indices)}")

    def text(self) -> str:
        arguments = [array for array in self.arrays if array.buffer is not None]
        for array in arguments:
            array.sizes = [size + self.rng.choice(self.slack) for size in array.sizes]
            array.place(self.rng)
        body = "\n".join(self.lines)
        for array in self.arrays:
            body = body.replace(f"<{array.name}>", array.type())
        signature = {name: "index" for name in self.parameters} | {array.name: array.type() for array in arguments}
        parameters = ", ".join(f"{name}: {kind}" for name, kind in signature.items())
        call = f"func.call @work({', '.join(signature)}) : ({', '.join(signature.values())}) -> ()"
        main = "\n  ".join([*self.prepare(arguments), call, *self.report(), "return"])
        helpers = "".join(helpers_for(element, self.small_floats) for element in dict.fromkeys(self.buffers))
        return (
            f"func.func @work({parameters}) {{\n{body}\n  return\n}}\n\nfunc.func @main() {{\n  {main}\n}}\n{helpers}"
        )

    def prepare(self, arguments: list[Array]) -> Iterator[str]:
        for name, value in self.parameters.items():
            yield f"{name} = arith.constant {value} : index"
        for number, element in enumerate(self.buffers):
            length = max(array.span() for array in arguments if array.buffer == number) + 2
            yield f"%length{number} = arith.constant {length} : index"
            yield f"%seed{number} = arith.constant {self.rng.getrandbits(62)} : i64"
            call = f"func.call @random_{element}(%length{number}, %seed{number})"
            yield f"%buffer{number} = {call} : (index, i64) -> memref<?x{element}>"
        for array in arguments:
            exact = array.type("static", [False] * len(array.sizes))
            layout = f"offset: [{array.offset}], sizes: {array.sizes}, strides: {array.strides}"
            source = f"%buffer{array.buffer} to {layout} : memref<?x{array.element}>"
            yield f"{array.name}_view = memref.reinterpret_cast {source} to {exact}"
            yield f"{array.name} = memref.cast {array.name}_view : {exact} to {array.type()}"

    def report(self) -> Iterator[str]:
        for number, element in enumerate(self.buffers):
            yield f'vector.print str "buffer{number}\\n"'
            yield f"func.call @print_{element}(%buffer{number}) : (memref<?x{element}>) -> ()"
            yield f"memref.dealloc %buffer{number} : memref<?x{element}>"


def helpers_for(element: str, small_floats: bool) -> str:
    """Functions that make a buffer of random elements, and that print a buffer's bits, with every NaN as -1."""
    bits = f"i{WIDTHS[element]}"
    if is_float(element):
        convert = {"f32": "arith.bitcast", "f64": "arith.extf"}.get(element, "arith.truncf")
        whole = "i3" if small_floats else "i16"
        make = f"""%low = arith.trunci %high : i64 to {whole}
    %odd = arith.constant {int(small_floats)} : {whole}
    %short = arith.ori %low, %odd : {whole}
    %whole = arith.sitofp %short : {whole} to f32
    %scale = arith.constant {1.0 if small_floats else 14983.0} : f32
    %single = arith.divf %whole, %scale : f32
    %element = {convert} %single : f32 to {element}"""
        show = f"""%bits = arith.bitcast %element : {element} to {bits}
    %nan = arith.cmpf uno, %element, %element : {element}
    %ones = arith.constant -1 : {bits}
    %shown = arith.select %nan, %ones, %bits : {bits}
    vector.print %shown : {bits}"""
    else:
        convert = {"i64": "arith.bitcast", "index": "arith.index_cast"}.get(element, "arith.trunci")
        make = f"%element = {convert} %high : i64 to {element}"
        show = f"vector.print %element : {element}"
    memref = f"memref<?x{element}>"
    return f"""
func.func private @random_{element}(%length: index, %seed: i64) -> {memref} {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %buffer = memref.alloc(%length) : {memref}
  %last = scf.for %i = %zero to %length step %one iter_args(%state = %seed) -> i64 {{
    %factor = arith.constant 6364136223846793005 : i64
    %product = arith.muli %state, %factor : i64
    %next = arith.addi %product, %factor : i64
    %shift = arith.constant 31 : i64
    %high = arith.shrsi %next, %shift : i64
    {make}
    memref.store %element, %buffer[%i] : {memref}
    scf.yield %next : i64
  }}
  return %buffer : {memref}
}}

func.func private @print_{element}(%buffer: {memref}) {{
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %length = memref.dim %buffer, %zero : {memref}
  scf.for %i = %zero to %length step %one {{
    %element = memref.load %buffer[%i] : {memref}
    {show}
  }}
  return
}}
"""
