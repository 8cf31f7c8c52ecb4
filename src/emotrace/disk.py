"""Where the cache lies, and writes that either finish or leave the earlier file whole."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from platformdirs import user_cache_path

from emotrace.errors import InputError


def cache_folder() -> Path:
    """Return where entries go: under `EMOTRACE_CACHE`, or in the user's cache folder."""
    return Path(os.environ.get("EMOTRACE_CACHE") or user_cache_path("emotrace")) / "features"


def relative_url(file: Path, document: Path) -> str:
    """Return a link to a file that still works when it and the document are moved together."""
    try:
        way = Path(os.path.relpath(file.resolve(), document.resolve().parent))
    except ValueError:  # on another drive
        return file.resolve().as_uri()
    return "./" + quote(os.fsencode(way.as_posix()))


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block ends without an error.

    Only what can be made again, like a cache entry, should go without `durable`.
    """
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with partial.open("wb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"{path}: cannot write here ({error.strerror}). Free some space or choose another path."
        ) from error
