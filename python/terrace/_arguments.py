"""From Python's values to the words that a library's DLPack entry takes. The library checks them."""

import ctypes
import operator
import struct
import sys
from typing import Any

import numpy as np

_INTEGER, _MINUS_AN_INTEGER, _DOUBLE, _TENSOR, _VERSIONED_TENSOR = range(5)
_CUDA_DEVICE_TYPES = (2, 13)
# DLPack's number for the default stream.
_LEGACY_STREAM = 1

# With prototypes of their own, as those of `ctypes.pythonapi` are shared with other packages.
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def is_on_gpu(value: Any) -> bool:
    if type(value) in (np.ndarray, int, float) or not hasattr(value, "__dlpack_device__"):
        return False
    return value.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        protocol = stream.__cuda_stream__
        stream = (protocol() if callable(protocol) else protocol)[1]
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or handle < 0:
        raise TypeError(f"stream must be a CUDA stream, or the handle of one, not {stream!r}")
    return handle


def current_stream(array: Any) -> int | None:
    """The current stream of the package that `array` is from, if that is known."""
    if (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        return stream_handle(torch.cuda.current_stream(array.device))
    if (cupy := sys.modules.get("cupy")) and isinstance(array, cupy.ndarray):
        return stream_handle(cupy.cuda.get_current_stream())
    return None


def encode(position: int, value: Any, stream: int | None, capsules: list[object]) -> tuple[int, int]:
    """The two words for an argument. They are valid for as long as `capsules` is."""
    if hasattr(value, "__dlpack__"):
        try:
            capsule = _export(value, (stream or _LEGACY_STREAM) if is_on_gpu(value) else None)
        except (BufferError, RuntimeError) as error:
            raise BufferError(f"argument {position} cannot be shared: {error}") from error
        # A capsule that keeps its name frees its tensor when it goes.
        capsules.append(capsule)
        name = _capsule_name(capsule)
        if name not in (b"dltensor", b"dltensor_versioned"):
            raise BufferError(f"argument {position} cannot be shared: its capsule is called {name!r}")
        return _TENSOR if name == b"dltensor" else _VERSIONED_TENSOR, _capsule_pointer(capsule, name)
    if isinstance(value, float | np.floating):
        return _DOUBLE, struct.unpack("Q", struct.pack("d", value))[0]
    try:
        integer = operator.index(bool(value) if isinstance(value, np.bool_) else value)
    except TypeError:
        raise TypeError(f"argument {position} is a {type(value).__name__}, not a number or an array") from None
    if abs(integer) >> 64:
        raise ValueError(f"argument {position} is {integer}, which has more than 64 bits")
    return (_MINUS_AN_INTEGER, -integer) if integer < 0 else (_INTEGER, integer)


def _export(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
    except TypeError:
        # A producer from before DLPack 1.0 never copies.
        return array.__dlpack__(stream=stream)
