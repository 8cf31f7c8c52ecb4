"""A study: a corpus, rated or not, or a plain folder of recordings."""

import re
from collections.abc import Sequence
from pathlib import Path

from emotrace.corpus import Corpus, Recording
from emotrace.errors import InputError, UnknownLayoutError
from emotrace.io.clock import is_time_name
from emotrace.io.source import Source
from emotrace.io.tables import read_table

_MEDIA = re.compile(
    r"[^.].*\.(3gp|aac|aiff?|amr|avi|caf|flac|flv|m4[av]|mk[av]|mov|mp[34]|mpe?g|mts|og[ag]|opus"
    r"|wav|webm|wm[av])",
    re.IGNORECASE,
)
_TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".xlsx", ".parquet"})


def is_study(path: Path) -> bool:
    """Whether a path is a folder or a manifest, and not one recording."""
    if path.is_dir() or not path.is_file() or path.suffix.lower() not in _TABLE_SUFFIXES:
        return path.is_dir()
    try:
        table = read_table(path, lambda cell: cell.strip().lower() == "recording", as_text=True)
    except InputError:
        return False
    names = {name.strip().lower() for name in table.names}
    return "recording" in names and not any(map(is_time_name, names))


def read_study(path: Path) -> Sequence[Recording]:
    """Return a corpus's recordings, or else every sound and video file under a folder."""
    try:
        return Corpus.read(path).recordings
    except UnknownLayoutError:
        pass
    files = sorted(
        file.relative_to(path)
        for file in path.rglob("*")
        if _MEDIA.fullmatch(file.name) and file.is_file()
    )
    if not files:
        raise InputError(f"{path}: there is no corpus.csv, sound or video here. Check the path.")
    names = [file.stem for file in files]
    if len({name.casefold() for name in names}) < len(names):
        names = ["_".join(file.parts) for file in files]
    return [
        Recording(name, name, dict.fromkeys(("audio", "video"), Source(path / file)))
        for name, file in zip(names, files, strict=True)
    ]
