"""Passes arrays of each type, order and byte order through `terrace run`, and checks what comes back."""

import subprocess
import sys
from pathlib import Path

import numpy as np

TYPES = {"i1": "?", "i8": "i1", "i16": "<i2", "i32": ">i4", "i64": "<u8", "index": "<i8"}
TYPES |= {"f16": "<f2", "bf16": "<f4", "f32": "<f4", "f64": ">f8"}
PROGRAM = """
func.func @main(%from: memref<?x3x{t}, strided<[?, -2], offset: ?>>, %to: memref<2x?x{t}>) -> memref<2x?x{t}> {{
  memref.copy %from, %to : memref<?x3x{t}, strided<[?, -2], offset: ?>> to memref<2x?x{t}>
  return %to : memref<2x?x{t}>
}}"""

folder = Path(sys.argv[1])
for target in "interp", "cpu":
    for element, dtype in TYPES.items():
        source = np.array([[0, 1, 2], [3, 0, 5]], dtype=dtype, order="F")
        np.save(folder / "from.npy", source)
        command = ["terrace", "run", "-", "--target", target, "--output-dir", str(folder / "out")]
        arguments = ["--arg", str(folder / "from.npy"), "--arg", "random:2x3"]
        subprocess.run(command + arguments, input=PROGRAM.format(t=element), text=True, check=True)
        for name in "arg0", "arg1", "result0":
            written = np.load(folder / f"out/{name}.npy")
            assert written.itemsize == source.itemsize and np.array_equal(written, source), (element, name, written)
