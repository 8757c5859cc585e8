"""The functions of a library that `terrace build` has made."""

import ctypes
import json
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import _arguments
from ._errors import BY_CODE, Error
from ._results import Result

_DESCRIPTION_FORMAT = 1


class _Status(ctypes.Structure):
    _fields_ = (("code", ctypes.c_int), ("message", ctypes.c_char_p))


_Entry = ctypes.CFUNCTYPE(_Status, ctypes.c_char_p)


class Function:
    """A compiled function. Any number of threads may call it, and none holds the interpreter's lock meanwhile."""

    def __init__(self, library: ctypes.CDLL, description: dict[str, Any]) -> None:
        self.name: str = description["name"]
        # As MLIR writes it.
        self.type: str = description["type"]
        # The accesses that are not checked against the sizes of their arrays.
        self.unchecked: tuple[str, ...] = tuple(description["trusted"])
        self._entry = _Entry((description["entry"], library)) if description["entry"] else None
        self._results = [Result(**result) for result in description["results"]]

    def __call__(self, *arguments: Any, stream: Any = None) -> Any:
        """Calls the function on numbers and arrays, and returns None, its result, or a tuple of its results.

        Work on a GPU is queued on `stream`, or else on the current stream of the first PyTorch or CuPy array there.
        With neither, the call returns when the work is done.
        """
        if self._entry is None:
            raise TypeError(f"{self.name}: it frees an argument, or Python cannot pass the types of {self.type}")
        capsules: list[object] = []
        try:
            handle = self._choose_stream(arguments, stream)
            words = [handle is not None, handle or 0, len(arguments)]
            for position, value in enumerate(arguments):
                words += _arguments.encode(position, value, handle, capsules)
        except (TypeError, ValueError, BufferError) as error:
            error.args = (f"{self.name}: {error}",)
            raise
        rooms = [result.room() for result in self._results]
        words += map(ctypes.addressof, rooms)
        status = self._entry(struct.pack(f"{len(words)}Q", *words))
        if status.code:
            raise BY_CODE.get(status.code, Error)(f"{self.name}: {status.message.decode(errors='replace')}")
        if not rooms:
            return None
        values = tuple(result.read(room) for result, room in zip(self._results, rooms, strict=True))
        return values[0] if len(values) == 1 else values

    @staticmethod
    def _choose_stream(arguments: tuple[Any, ...], stream: Any) -> int | None:
        if stream is not None:
            return _arguments.stream_handle(stream)
        streams = map(_arguments.current_stream, filter(_arguments.is_on_gpu, arguments))
        return next((handle for handle in streams if handle is not None), None)

    def __repr__(self) -> str:
        return f"<terrace function {self.name}: {self.type}>"


class Library:
    """The public functions of a program, as attributes and by name. Iterating gives their names."""

    def __init__(self, functions: list[Function]) -> None:
        vars(self).update((function.name, function) for function in functions)

    def __getattr__(self, name: str) -> Function:
        raise AttributeError(f"there is no function {name}, only {', '.join(self)}")

    def __getitem__(self, name: str) -> Function:
        function: Function = vars(self)[name]
        return function

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __repr__(self) -> str:
        return f"<terrace library of {', '.join(self)}>"


def load(path: str | os.PathLike[str]) -> Library:
    """Loads a library that `terrace build` has made, which needs no compiler. It stays loaded."""
    library = ctypes.CDLL(str(Path(path).absolute()))
    try:
        text = ctypes.string_at(ctypes.addressof(ctypes.c_char.in_dll(library, "terrace_description")))
    except ValueError:
        raise Error(f"{path} was not built by terrace, or by too old a version") from None
    description = json.loads(text)
    if description["format"] != _DESCRIPTION_FORMAT:
        raise Error(f"{path} was built by another version of terrace than this package is for")
    return Library([Function(library, function) for function in description["functions"]])
