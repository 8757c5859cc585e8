"""Matrix products of many shapes and types, each written as plain loops, beside cuBLAS."""

import ctypes
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import suite
from measure import median_ms

ELEMENTS = ("f64", "f32", "f16", "bf16")
# As in .npy files, which have no bf16.
STORED: dict[str, Any] = {"f64": np.float64, "f32": np.float32, "f16": np.float16, "bf16": np.float32}
FLAGS = "fastmath<reassoc,contract>"

# Batch, m, n and k. A batch of 0 is a plain product.
Sizes = tuple[int, int, int, int]
SQUARES = [(0, n, n, n) for n in (100, 250, 600, 1000, 2001, 3000, 5000, 8000)]
FOR_ALL_ORDERS = [(0, 1200, 1200, 1200), (0, 1531, 2777, 999), (0, 4400, 3600, 5200)]
SKINNY = [(0, 8000, 100, 8000), (0, 100, 8000, 8000), (0, 8000, 8000, 100), (0, 200, 200, 8000), (0, 7000, 136, 136)]
BATCHED = [(500, 100, 100, 100), (48, 600, 400, 200), (6, 1500, 1500, 1500)]
# One with odd rows, and one whose rows allow 16-byte and bulk copies.
SMALL = [(2, 37, 45, 29), (2, 40, 136, 72)]


@dataclass(frozen=True)
class Product:
    """C = A B. A `t` in `order` says that the operand is stored transposed. Narrow types have sums of f32."""

    element: str
    order: str
    batched: bool

    @property
    def name(self) -> str:
        return f"{self.element}_{self.order}{'_batched' * self.batched}"

    @property
    def total(self) -> str:
        return "f64" if self.element == "f64" else "f32"

    def axes(self) -> list[str]:
        """Those of A, B and C, outermost first."""
        a, b = (axes[::-1] if order == "t" else axes for axes, order in zip(("mk", "kn"), self.order, strict=True))
        return ["b" * self.batched + axes for axes in (a, b, "mn")]

    def shapes(self, sizes: Sizes) -> list[tuple[int, ...]]:
        return [tuple(sizes["bmnk".index(axis)] for axis in axes) for axes in self.axes()]

    def cases(self) -> list[Sizes]:
        return BATCHED if self.batched else FOR_ALL_ORDERS + (SQUARES + SKINNY) * (self.order == "nn")

    def factors(self, a: Any, b: Any) -> list[Any]:
        """Views of the stored operands that can be multiplied."""
        return [x.swapaxes(-1, -2) if order == "t" else x for x, order in zip((a, b), self.order, strict=True)]

    def write(self, folder: Path) -> Path:
        outer, total = self.axes()[2], self.total
        operand, result = (f"memref<{'?x' * len(outer)}{element}>" for element in (self.element, total))
        a, b, c = (", ".join(f"%{axis}" for axis in axes) for axes in self.axes())
        widen = "arith.extf %{} : " + f"{self.element} to {total}"
        x, y = ("%x", "%y") if self.element == total else ("%wide_x", "%wide_y")
        lines = [
            f"func.func @{self.name}(%size_b: index, %size_m: index, %size_n: index, %size_k: index,",
            f"    %A: {operand}, %B: {operand}, %C: {result}) {{",
            f"%zero = arith.constant 0.0 : {total}",
            *(f"affine.for %{axis} = 0 to %size_{axis} {{" for axis in outer),
            f"affine.store %zero, %C[{c}] : {result}",
            "affine.for %k = 0 to %size_k {",
            f"%x = affine.load %A[{a}] : {operand}",
            f"%y = affine.load %B[{b}] : {operand}",
            *(f"%wide_{name} = {widen.format(name)}" for name in "xy" if self.element != total),
            f"%old = affine.load %C[{c}] : {result}",
            f"%product = arith.mulf {x}, {y} {FLAGS} : {total}",
            f"%new = arith.addf %old, %product {FLAGS} : {total}",
            f"affine.store %new, %C[{c}] : {result}",
            *"}" * (len(outer) + 1),
            "return\n}\n",
        ]
        (path := folder / f"{self.name}.mlir").write_text("\n".join(lines))
        return path


def products() -> Iterator[Product]:
    for element in ELEMENTS:
        yield from (Product(element, order, False) for order in ("nn", "nt", "tn", "tt"))
        yield from (Product(element, order, True) for order in ("nn", "nt"))


def integers(shape: tuple[int, ...]) -> Any:
    """Numbers whose products have exact sums in any order, so that a result can be compared bit for bit."""
    return np.random.default_rng(shape).integers(-7, 8, shape, dtype=np.int8)


def simulate(product: Product, source: Path, simulator: list[str]) -> str:
    """Checks the small sizes, and says how many bank conflicts each had."""
    conflicts = []
    for sizes in SMALL:
        a, b, c = (integers(shape) for shape in product.shapes(sizes))
        with tempfile.TemporaryDirectory() as tmp:
            for name, array, element in (("a", a, product.element), ("b", b, product.element), ("c", c, product.total)):
                np.save(f"{tmp}/{name}.npy", array.astype(STORED[element]))
            arguments = [f"--arg={value}" for value in (*sizes, *(f"{tmp}/{name}.npy" for name in "abc"))]
            options = [f"--entry={product.name}", f"--output-dir={tmp}", "--counters", *arguments]
            ran = subprocess.run([*simulator, str(source), *options], check=False, capture_output=True, text=True)
            if ran.returncode:
                return f"FAILED at {sizes}\n{ran.stderr}"
            if (np.load(f"{tmp}/arg6.npy") != np.matmul(*product.factors(a.astype(float), b))).any():
                return f"WRONG at {sizes}"
        conflicts.append(re.findall(r"bank-conflicts=(\d+)", ran.stderr)[-1])
    return f"ok, bank conflicts {' and '.join(conflicts)}"


class Arrays(Protocol):
    """Where the operands live, and the library that multiplies them there."""

    def make(self, values: Any, element: str) -> Any: ...
    def address(self, array: Any) -> int: ...
    def multiply(self, a: Any, b: Any) -> Any: ...
    def randomise(self, array: Any) -> None: ...
    def wait(self) -> None: ...


class OnHost:
    """numpy's. A bf16 is held as its 16 bits."""

    def make(self, values: Any, element: str) -> Any:
        array = values.astype(STORED[element])
        return (array.view(np.uint32) >> 16).astype(np.uint16) if element == "bf16" else array

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def multiply(self, a: Any, b: Any) -> Any:
        a, b = ((x.astype(np.uint32) << 16).view(np.float32) if x.dtype == np.uint16 else x for x in (a, b))
        return np.matmul(a, b, dtype=np.float64)

    def randomise(self, array: Any) -> None:
        """A CPU's time does not depend on the numbers."""

    def wait(self) -> None:
        """Its calls return when they are done."""


class OnDevice:
    """PyTorch's, whose products are cuBLAS's."""

    def __init__(self) -> None:
        import torch

        torch.backends.cuda.matmul.allow_tf32 = False
        self.torch = torch
        self.types = {"f64": torch.float64, "f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}

    def make(self, values: Any, element: str) -> Any:
        return self.torch.from_numpy(values).cuda().to(self.types[element])

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def multiply(self, a: Any, b: Any) -> Any:
        multiply = self.torch.bmm if a.ndim == 3 else self.torch.mm
        return multiply(a, b, out_dtype=self.torch.float32) if a.element_size() == 2 else multiply(a, b)

    def randomise(self, array: Any) -> None:
        """Small integers draw less power, and so would run at a higher clock."""
        array.normal_()

    def wait(self) -> None:
        self.torch.cuda.synchronize()


def compare(product: Product, sizes: Sizes, library: Path, arrays: Arrays, runs: int) -> tuple[float, float] | None:
    """Median milliseconds of the library and of its peer, or None if their results differ."""
    elements = (product.element, product.element, product.total)
    a, b, c = (arrays.make(integers(shape), e) for shape, e in zip(product.shapes(sizes), elements, strict=True))
    function = suite.entry(library, product.name)
    descriptors = (suite.descriptor(arrays.address(array), array.shape) for array in (a, b, c))
    ours = partial(function, *map(ctypes.c_int64, sizes), *descriptors)
    theirs = partial(arrays.multiply, *product.factors(a, b))

    def finish(call: Callable[[], object]) -> None:
        call()
        arrays.wait()

    arrays.wait()
    finish(ours)
    if (c != theirs()).any():
        return None
    arrays.randomise(a)
    arrays.randomise(b)
    arrays.wait()
    return median_ms(partial(finish, ours), runs), median_ms(partial(finish, theirs), runs)
