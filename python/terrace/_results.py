"""Room for what a library's entries write, and its value in Python."""

import ctypes
import weakref
from typing import Any

import numpy as np

_free = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("free", ctypes.CDLL(None)))


class _Buffer:
    """Memory from `malloc`, which NumPy keeps alive for as long as an array has it."""

    def __init__(self, allocated: int, interface: dict[str, Any]) -> None:
        self.__array_interface__ = interface
        weakref.finalize(self, _free, allocated).atexit = False


class Result:
    def __init__(self, dtype: str, rank: int | None) -> None:
        # NumPy has no bfloat16, so such an array comes as its bits.
        self._dtype = np.dtype("uint16" if dtype == "bfloat16" else dtype)
        self._rank = rank
        # A number, or a descriptor: allocated pointer, aligned pointer, offset, sizes, strides.
        self.room = ctypes.c_int64 * (1 if rank is None else 3 + 2 * rank)

    def read(self, words: "ctypes.Array[ctypes.c_int64]") -> Any:
        if self._rank is None:
            return np.frombuffer(bytes(words), self._dtype)[0].item()
        allocated, aligned, offset, *extents = words
        interface = {
            "version": 3,
            "typestr": self._dtype.str,
            "data": (aligned + offset * self._dtype.itemsize, False),
            "shape": tuple(extents[: self._rank]),
            "strides": tuple(stride * self._dtype.itemsize for stride in extents[self._rank :]),
        }
        return np.asarray(_Buffer(allocated, interface))
