"""A table with a time column, as a signal."""

import re
from collections.abc import Sequence

import numpy as np

from emotrace.errors import InputError
from emotrace.io.clock import is_time_name, seconds, time_column
from emotrace.io.columns import Table
from emotrace.io.grid import on_grid
from emotrace.io.source import Source
from emotrace.io.tables import read_table
from emotrace.signal import Signal

_BOOKKEEPING = re.compile(
    r"(instance|file)?name|file|class|index|id|row|unnamed:\d+|indexlevel\d+|frame(index|number)?"
    r"|(segment|subject|participant|recording|session|trial|video)(id)?|(face|rater|annotator)id"
    r"|success|start|end"
)
_SUMMARY = re.compile(r"\s*((grand |sub)?totals?|sum|mean|average):?\s*", re.I)
_DIGIT = re.compile(r"\d")
_CARMA_SETTINGS = re.compile(r"(lower|upper)label|(minimum|midpoint|maximum)value|numberofsteps")


def read_timed(source: Source) -> Table:
    """Read a table that has a time column, without the row of units that may follow its header."""
    table = read_table(source.path)
    for cells in table.columns.values():
        if isinstance(last := cells[-1], str) and last != cells[0] and _SUMMARY.fullmatch(last):
            raise table.error(-1, f"the row '{last.strip()}' is a summary. Delete it.")
    if table.headed and len(table) > 1:
        firsts = (str(cells[0]) for cells in table.columns.values())
        if not any(map(_DIGIT.search, firsts)):
            return _with_units(table)
    return table


def _with_units(table: Table) -> Table:
    name = time_column(table)
    fuller = f"{name} {table.text(name)[0]}"
    return table.renamed(name, fuller if is_time_name(fuller) else name).take(range(1, len(table)))


def value_columns(table: Table) -> list[str]:
    """Return the columns that hold measurements: not times, names, frame numbers or settings."""
    clock, tracked = time_column(table), table.find("success")
    names = []
    for name in table.names:
        letters = re.sub(r"[\s_]", "", name.lower())
        kept_by_tool = (
            _BOOKKEEPING.fullmatch(letters)
            or _CARMA_SETTINGS.fullmatch(letters)
            or (tracked and letters == "confidence")
            # A second clock would let a model read elapsed time.
            or (is_time_name(name) and re.search("time|second", letters))
        )
        if name != clock and not kept_by_tool and not table.holds_text(name):
            names.append(name)
    if not names:
        raise InputError(
            f"{table.path}: no column beside the time holds numbers "
            f"(the columns are {', '.join(table.names[:8])}). Check that it is the right file."
        )
    return names


def _one_face(table: Table, name: str, source: Source) -> Table:
    """OpenFace writes a row for each face in a frame."""
    ids = table.number(name)
    faces = np.unique(ids[~np.isnan(ids)])
    if (source.face is None and len(faces) > 1) or not 1 <= (source.face or 1) <= len(faces):
        raise InputError(
            f"{table.path}: this holds {len(faces)} faces. Choose one, counted from 1, in a "
            "manifest column 'features.<name>.face'."
        )
    return table.take(np.flatnonzero(ids == faces[(source.face or 1) - 1]).tolist())


def as_signal(table: Table, source: Source, names: Sequence[str]) -> Signal:
    """Return these columns on an even grid. Rows where OpenFace lost the face are missing."""
    if face := table.find("face_id"):
        table = _one_face(table, face, source)
    values = table.numbers(names)
    if tracked := table.find("success"):
        values[table.number(tracked) == 0] = np.nan
    return on_grid(source, seconds(table), values, names)


def read_series(source: Source) -> Signal:
    """Return a table's measurements, or the one that `source.channel` picks, at their own rate."""
    table = read_timed(source)
    names = value_columns(table)
    return as_signal(
        table, source, [table.pick(source.channel, names)] if source.channel else names
    )
