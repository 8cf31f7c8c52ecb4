"""Named arrays in the user's cache. One that cannot be read or written is only a lost shortcut."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.numpy

from emotrace.disk import cache_folder, replacing
from emotrace.errors import InputError
from emotrace.signal import Array

log = logging.getLogger(__name__)


def _path(key: str) -> Path:
    return cache_folder() / f"{key}.checkpoint"


def save(key: str, arrays: Mapping[str, Array]) -> None:
    """Store arrays, where only this user can read them."""
    content = safetensors.numpy.save({n: np.asarray(a, order="C") for n, a in arrays.items()})
    try:
        cache_folder().mkdir(0o700, parents=True, exist_ok=True)
        with replacing(_path(key)) as file:
            Path(file.name).chmod(0o600)
            file.write(content)
    except (OSError, InputError):
        log.warning("%s cannot be written, so training cannot be resumed.", cache_folder())


def load(key: str) -> dict[str, Array] | None:
    """Return stored arrays, or None."""
    try:
        arrays = safetensors.numpy.load(_path(key).read_bytes())
        os.utime(_path(key))  # the cache drops what was used longest ago
    except (OSError, safetensors.SafetensorError):
        return None
    return arrays


def drop(key: str) -> None:
    """Delete stored arrays."""
    with suppress(OSError):
        _path(key).unlink()
