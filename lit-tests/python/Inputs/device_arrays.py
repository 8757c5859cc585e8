"""Calls with arrays in the mock driver's device memory, from stand-ins for PyTorch and CuPy."""

import ctypes
import sys
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import terrace

SOURCE = Path(__file__).with_name("kinds.mlir")
driver = ctypes.CDLL("libcuda.so.1")
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
CAPSULE_NAME = b"dltensor_versioned"


class Versioned(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("manager_and_deleter", c_void_p * 2),
        ("flags", c_uint64),
        ("data", c_uint64),
        ("device", c_int32 * 2),
        ("rank", c_int32),
        ("code_and_bits", c_uint8 * 2),
        ("lanes", c_uint16),
        ("sizes", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class DeviceArray:
    """A 2 by 4 matrix of float32, which starts 16 bytes into its buffer."""

    def __init__(self, device: int = 0, device_type: int = 2) -> None:
        context, address, self.device = c_void_p(), c_uint64(), device
        assert not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)
        assert not driver.cuCtxSetCurrent(context) and not driver.cuMemAlloc_v2(ctypes.byref(address), c_uint64(48))
        self.first = c_uint64(address.value + 16)
        assert not driver.cuMemcpyHtoD_v2(self.first, np.arange(8, dtype=np.float32).tobytes(), c_uint64(32))
        sizes = (c_int64 * 2)(2, 4)
        self.tensor = Versioned((1, 1), (0, 0), 0, address, (device_type, device), 2, (2, 32), 1, sizes, None, 16)

    def __dlpack_device__(self) -> tuple[int, ...]:
        return tuple(self.tensor.device)

    def __dlpack__(self, *, stream: int | None, max_version: tuple[int, int], copy: bool) -> Any:
        assert max_version[0] == 1 and not copy
        print("export for stream", stream)
        return new_capsule(ctypes.addressof(self.tensor), CAPSULE_NAME, None)

    def show(self) -> None:
        host = (ctypes.c_float * 8)()
        assert not driver.cuMemcpyDtoH_v2(host, self.first, c_uint64(32))
        print(list(host))


class Tensor(DeviceArray):
    pass


class CuPyArray(DeviceArray):
    pass


def new_stream() -> int:
    stream = c_uint64()
    assert not driver.cuStreamCreate(ctypes.byref(stream), 1)
    return stream.value


def refused(function: terrace.Function, *arguments: object) -> None:
    try:
        function(*arguments)
    except (ValueError, terrace.DeviceError) as error:
        print(f"{type(error).__name__}: {error}")


kernels = terrace.compile(SOURCE)
elsewhere, x, y, tensor, cupy_array = DeviceArray(1), DeviceArray(), DeviceArray(), Tensor(), CuPyArray()
first, second, third = new_stream(), new_stream(), new_stream()
packages: dict[str, Any] = sys.modules
of_torch, of_cupy = SimpleNamespace(cuda_stream=first), SimpleNamespace(ptr=second)
packages["torch"] = SimpleNamespace(Tensor=Tensor, cuda=SimpleNamespace(current_stream=lambda device: of_torch))
packages["cupy"] = SimpleNamespace(ndarray=CuPyArray, cuda=SimpleNamespace(get_current_stream=lambda: of_cupy))

print("another package")
kernels.scale(2, x, y)
y.show()
print("PyTorch")
kernels.scale(3, x, tensor)
print("CuPy")
kernels.scale(3, cupy_array, tensor)
print("a given stream")
kernels.scale(3, x, tensor, stream=SimpleNamespace(__cuda_stream__=lambda: (0, third)))
print("PyTorch's default stream")
of_torch.cuda_stream = 0
kernels.scale(3, x, tensor)
print("with NumPy")
host = np.zeros((2, 4), np.float32)
kernels.scale(2, cupy_array, host)
print(host.ravel().tolist())

print("refusals")
refused(kernels.scale, 1, x, elsewhere)
refused(kernels.scale, 1, x, DeviceArray(device_type=10))
refused(terrace.compile(SOURCE, target="cpu").scale, 1, x, y)
refused(terrace.compile(SOURCE, options=["--arch=sm_100"]).scale, 1, x, y)
y.tensor.flags = 1
refused(kernels.scale, 1, x, y)
