"""The feature cache: signals on disk, under a hash of everything that shaped them.

An entry is one line of JSON and then the values. It is only ever a shortcut: one that cannot be
read or written is computed again.
"""

import hashlib
import json
import os
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import numpy as np

from emotrace.disk import cache_folder, replacing
from emotrace.errors import InputError
from emotrace.signal import Signal

LIMIT_BYTES = 20 << 30
MAPPED_BYTES = 16 << 20
"""Larger entries are read from disk as they are used."""
_ALIGNMENT = 64


def content_hash(signal: Signal) -> str:
    """Return a hash of a signal's layout and values."""
    found = hashlib.sha256(repr((signal.layout, signal.values.shape)).encode())
    found.update(np.ascontiguousarray(signal.values).data)
    return found.hexdigest()


def is_mapped(signal: Signal) -> bool:
    """Whether the values lie on disk."""
    return isinstance(signal.values.base, np.memmap)


def save(key: str, signal: Signal) -> None:
    """Store a signal, where only this user can read it."""
    values = np.ascontiguousarray(signal.values)
    header = json.dumps([str(signal.rate), signal.columns, values.shape, values.dtype.name])
    header += " " * (-(len(header) + 1) % _ALIGNMENT) + "\n"
    folder = cache_folder()
    with suppress(OSError, InputError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(folder / f"{key}.signal", durable=False) as file:
            file.write(header.encode())
            file.write(values.data)


def load(key: str) -> Signal | None:
    """Return a stored signal, or None."""
    path = cache_folder() / f"{key}.signal"
    try:
        with path.open("rb") as file:
            rate, columns, shape, kind = json.loads(file.readline())
            if os.fstat(file.fileno()).st_size > MAPPED_BYTES:
                values = np.asarray(np.memmap(file, kind, "c", file.tell(), tuple(shape)))
            else:
                values = np.fromfile(file, kind).reshape(shape)
        os.utime(path)
    except (OSError, ValueError):
        return None
    return Signal(values, Fraction(rate), tuple(columns))


def entries() -> dict[Path, os.stat_result]:
    """Return every entry, the networks' checkpoints, and whatever a killed writer left behind."""
    found = {}
    for path in cache_folder().glob("*"):
        with suppress(FileNotFoundError):  # another process may be trimming too
            if path.suffix in (".signal", ".checkpoint", ".partial"):
                found[path] = path.stat()
    return found


def trim(limit: int = LIMIT_BYTES) -> None:
    """Delete the entries that were used longest ago, until the rest fit in `limit` bytes."""
    total = 0
    for path, status in sorted(entries().items(), key=lambda entry: -entry[1].st_mtime):
        total += status.st_size
        if total >= limit:
            with suppress(OSError):
                path.unlink()
