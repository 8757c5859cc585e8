"""Runs `terrace build`, unless the cache has its result."""

import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from . import _cache, _machine
from ._errors import CompileError
from ._library import Library, load

# The environment that changes what is built.
_VARIABLES = ("CC", "TERRACE_LIBDEVICE", "CUDA_HOME", "CUDA_PATH")
# With these, the compiler reads or writes files that the key does not cover.
_UNCACHED_OPTIONS = ("--import-jscop", "--export-jscop")


def compile(
    source: str | os.PathLike[str],
    *,
    target: Literal["auto", "cpu", "cuda"] = "auto",
    options: Sequence[str] = (),
) -> Library:
    """Compiles a program for this machine, and gives its public functions.

    `source` is MLIR's text if it is a string with a `{` in it, and else the path of a file. The target `auto` is `cuda`
    where there is a GPU, and `cpu` elsewhere. `options` are those of `terrace build`, such as `["--fast-math"]`.
    """
    if isinstance(options, str):
        raise TypeError(f"options is a list of words, such as {options.split()}")
    if isinstance(source, str) and "{" in source:
        name, text = "text.mlir", source.encode()
    else:
        name, text = Path(source).name, Path(source).read_bytes()
    if target == "auto":
        target = "cuda" if _machine.gpu_capability() else "cpu"
    gpu = _machine.gpu_capability() if target == "cuda" else None
    given = {option.partition("=")[0] for option in options}
    native = ["--cpu", "--arch"] if gpu else ["--cpu"]
    program = _find_program()
    command = [str(program), "build", f"--target={target}", *options]
    command += [f"{option}=native" for option in native if option not in given]
    if not given.isdisjoint(_UNCACHED_OPTIONS):
        return _build(command, name, text, key=None)

    # The program's file stands for its version, which would take too long to ask for, and tells builds apart too.
    status = program.stat()
    version = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    circumstances = [command, name, version, _machine.processor(), gpu, [os.environ.get(it) for it in _VARIABLES]]
    key = hashlib.sha256(json.dumps(circumstances).encode() + text).hexdigest()
    if entry := _cache.find(key):
        # The entry may have been removed since, or lie where no code can be loaded from.
        with contextlib.suppress(OSError):
            return load(entry)
    return _build(command, name, text, key)


def _find_program() -> Path:
    if chosen := os.environ.get("TERRACE_PROGRAM"):
        found = shutil.which(chosen)
    else:
        found = shutil.which("terrace") or shutil.which(Path(sys.prefix, "bin/terrace"))
    if not found:
        raise CompileError(f"cannot find {chosen or 'terrace'}; put the program on PATH, or name it in TERRACE_PROGRAM")
    return Path(found).resolve()


def _build(command: list[str], name: str, text: bytes, key: str | None) -> Library:
    with tempfile.TemporaryDirectory() as folder:
        # The compiler gets the very text that the key covers, whatever happens to the user's file meanwhile.
        source, library = Path(folder, "source", name), Path(folder, "library.so")
        source.parent.mkdir()
        source.write_bytes(text)
        # Messages then show the bare name. The files that options name are relative to the caller's folder.
        place, file = (source.parent, name) if key else (None, str(source))
        run = subprocess.run([*command, "-o", str(library), "--", file], cwd=place, capture_output=True, check=False)
        diagnostics = run.stderr.decode(errors="replace").strip()
        if run.returncode != 0:
            raise CompileError(diagnostics or f"{command[0]} ended with status {run.returncode}")
        if diagnostics:
            warnings.warn(diagnostics, stacklevel=3)
        if key:
            try:
                _cache.store(key, library.read_bytes())
            except OSError as error:
                warnings.warn(f"the library cannot be cached: {error}", stacklevel=3)
        return load(library)
