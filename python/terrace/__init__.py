"""Compiles loop nests in MLIR's text, and calls them on NumPy, PyTorch and CuPy arrays.

    kernels = terrace.compile("matmul.mlir")
    kernels.matmul(a, b, c)

The work is done by the `terrace` program, and by the libraries that it builds.
"""

from ._compiler import compile
from ._errors import CompileError, DeviceError, Error
from ._library import Function, Library, load

__all__ = ["CompileError", "DeviceError", "Error", "Function", "Library", "compile", "load"]
