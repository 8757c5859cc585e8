"""Libraries on disk, each followed by a digest of its key and its bytes. The dynamic linker ignores that tail."""

import hashlib
import os
import tempfile
from pathlib import Path

_DIGEST_BYTES = hashlib.sha256().digest_size


def _folder() -> Path:
    if chosen := os.environ.get("TERRACE_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "terrace").absolute()


def _digest(key: str, library: bytes) -> bytes:
    return hashlib.sha256(key.encode() + library).digest()


def find(key: str) -> Path | None:
    """The entry for `key`, if it is there and whole."""
    path = _folder() / f"{key}.so"
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    return path if entry[-_DIGEST_BYTES:] == _digest(key, entry[:-_DIGEST_BYTES]) else None


def store(key: str, library: bytes) -> None:
    """Replaces the entry in one step, so that neither a reader nor a process that has it loaded sees a change."""
    folder = _folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch, "entry")
        draft.write_bytes(library + _digest(key, library))
        draft.replace(folder / f"{key}.so")
