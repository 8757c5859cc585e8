"""Checks that the vector functions are within their documented bounds, and right at the special values."""

import math
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

# The bound in ULPs, and the reference. Python's `erf` is the C library's, in double precision.
FUNCTIONS: dict[str, tuple[float, Any]] = {
    "exp": (1.5, np.exp),
    "log": (1.5, np.log),
    "tanh": (3, np.tanh),
    "erf": (2, lambda x: np.vectorize(math.erf)(x.astype(np.float64))),
}
SPECIAL = [0.0, -0.0, 1.0, -1.0, math.inf, -math.inf, math.nan]


def program(element: str, count: int) -> str:
    memref = f"memref<{len(FUNCTIONS)}x{count}x{element}>"
    body = "".join(
        f"""
    %x{row} = affine.load %x[{row}, %i] : {memref}
    %y{row} = math.{name} %x{row} fastmath<afn> : {element}
    affine.store %y{row}, %x[{row}, %i] : {memref}"""
        for row, name in enumerate(FUNCTIONS)
    )
    return f"func.func @main(%x: {memref}) {{\n  affine.for %i = 0 to {count} {{{body}\n  }}\n  return\n}}\n"


def check(element: str, dtype: Any, folder: Path) -> None:
    rng = np.random.default_rng(0)
    any_bits = np.frombuffer(rng.bytes(20_000 * np.dtype(dtype).itemsize), dtype)
    ranges = [rng.uniform(-size, size, 20_000).astype(dtype) for size in (0.3, 2, 7, 110, 750)]
    x = np.concatenate([np.array(SPECIAL, dtype), any_bits, *ranges])
    np.save(folder / "x.npy", np.tile(x, (len(FUNCTIONS), 1)))
    command = ["terrace", "run", "-", "--target=cpu", f"--arg={folder}/x.npy", f"--output-dir={folder}", "--remarks"]
    done = subprocess.run(command, input=program(element, len(x)), text=True, capture_output=True, check=True)
    assert "vectors of" in done.stderr, done.stderr
    for (name, (bound, reference)), got in zip(FUNCTIONS.items(), np.load(folder / "arg0.npy"), strict=True):
        exact = reference(x.astype(np.longdouble))
        rounded = exact.astype(dtype)
        is_finite = np.isfinite(rounded)
        assert np.array_equal(got[~is_finite], rounded[~is_finite], equal_nan=True), f"{name} of {element}"
        assert (np.signbit(got) == np.signbit(rounded))[is_finite].all(), f"the sign of {name} of {element}"
        worst = (abs(got - exact) / np.spacing(abs(rounded)))[is_finite].max()
        assert worst <= bound, f"{name} of {element} is off by {worst} ULPs"


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        check("f32", np.float32, Path(sys.argv[1]))
        check("f64", np.float64, Path(sys.argv[1]))
