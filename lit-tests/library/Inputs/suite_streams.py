"""Queues each kernel of the suite, from the libraries in a folder, on arrays of the mock driver's."""

import ctypes
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import suite
import terrace

driver, context, stream = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
assert not (driver.cuInit(0) or driver.cuCtxCreate_v2(ctypes.byref(context), 0, 0))
assert not driver.cuStreamCreate(ctypes.byref(stream), 1)


def on_device(like: Any) -> Any:
    """NumPy only carries the address. The library asks the driver where that lies."""
    address = ctypes.c_uint64()
    assert not driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_uint64(like.nbytes))
    return np.asarray(SimpleNamespace(__array_interface__=like.__array_interface__ | {"data": (address.value, False)}))


for kernel in suite.kernels():
    values = kernel.inputs(kernel.sizes("small")).items()
    arguments = [on_device(value) if name in kernel.arrays else value for name, value in values]
    terrace.load(Path(sys.argv[1], f"lib{kernel.name}.so"))[kernel.name](*arguments, stream=stream.value)
