"""Tables from delimited text, ARFF, spreadsheets and Parquet."""

import csv
import glob
import gzip
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from emotrace.errors import InputError
from emotrace.io.bulk import read_bulk
from emotrace.io.clock import is_time_name
from emotrace.io.columns import Column, Table
from emotrace.io.numbers import is_number
from emotrace.io.source import FilePath, Source

LARGEST_BYTES = 2**31
DUCKDB_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_HEAD_ROWS = 100
"""How far down a header may lie."""
_HEAD_BYTES = 400_000
_BULK_BYTES = 100_000
"""From this size pandas repays its start-up and its cost per call."""
_SEPARATORS = "\t;,| "
_ATTRIBUTE = re.compile(r"""^\s*@attribute\s+(?:'(.*?)'|"(.*?)"|(\S+))""", re.I | re.M)

Row = Sequence[str]
Key = Callable[[str], bool]


def read_table(path: FilePath, key: Key = is_time_name, as_text: bool = False) -> Table:
    """Read a table. Its header is the row with a cell that `key` accepts, if there is one.

    `as_text` keeps every cell as written, so that a subject called 007 stays 007.
    """
    path = Source(Path(path)).existing()
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return _read_sheet(path, key)
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    try:
        text = _read_text(path)
        if suffix == ".arff":
            return _read_arff(path, text)
        return _read_body(path, text, *_find_header(text, key), as_text)
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise _unreadable(path, getattr(error, "strerror", None) or error) from error


def _unreadable(path: Path, cause: object) -> InputError:
    return InputError(
        f"{path}: this cannot be read as a table ({str(cause).strip().splitlines()[0]}). "
        "Save it again as CSV, xlsx, Parquet or ARFF, under a name that ends accordingly."
    )


def _read_text(path: Path) -> str:
    data: bytes | None
    if path.suffix.lower() == ".gz":
        with gzip.open(path) as file:
            data = file.read(LARGEST_BYTES + 1)
    else:
        data = path.read_bytes() if path.stat().st_size <= LARGEST_BYTES else None
    if data is None or len(data) > LARGEST_BYTES:
        raise InputError(f"{path}: a table can hold at most 2 GiB. Split it, or use Parquet.")
    text = data.decode(json.detect_encoding(data), "replace")
    if "\0" in text[:4096]:
        raise _unreadable(path, "it is not text")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@dataclass(frozen=True)
class _Header:
    names: Row | None
    start: int
    """The first row of data."""
    above: Sequence[Row] = ()


def _filled(row: Row) -> list[str]:
    return [cell for cell in map(str.strip, row) if cell]


def _keyed_header(head: Iterable[Row], key: Key) -> _Header | None:
    """Return the row that names the key. A title may name it too, but has fewer words."""
    best, most, above = None, 0, list[Row]()
    for row in head:
        if most > 1 and any(map(is_number, row[:2])):
            break
        if len(row) > 1 and any(map(key, row)):
            words = sum(not is_number(cell.replace(":", "")) for cell in _filled(row))
            if words > most:
                best, most = _Header(row, len(above) + 1, above[:]), words
        above.append(row)
    return best


def _plain_header(head: Sequence[Row]) -> _Header:
    """Return the first row as wide as most. If it has numbers, it is already data."""
    widths = [len(_filled(row)) for row in head]
    usual = Counter(filter(None, widths)).most_common(1)[0][0] if any(widths) else 0
    place = next((place for place, width in enumerate(widths) if width >= usual), 0)
    if not usual or any(map(is_number, head[place])):
        return _Header(None, place, head[:place])
    return _Header(head[place], place + 1, head[:place])


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_header(text: str, key: Key) -> tuple[str, _Header]:
    """Return the separator under which a row names the key, or else the one that most rows have."""
    lines = text[:_HEAD_BYTES].split("\n", _HEAD_ROWS)[:_HEAD_ROWS]

    def head(separator: str) -> Iterator[Row]:
        # Line by line, so that a stray quotation mark in a title cannot swallow the header.
        return (next(_split([line], separator), []) for line in lines)

    present = [mark for mark in _SEPARATORS if text.find(mark, 0, _HEAD_BYTES) >= 0]
    for mark in present:
        if mark != " " and (header := _keyed_header(head(mark), key)):
            return mark, header
    half = len(_filled(lines)) / 2
    mark = next((mark for mark in present if sum(len(row) > 1 for row in head(mark)) > half), "\t")
    return mark, _keyed_header(head(mark), key) or _plain_header(list(head(mark)))


def _read_arff(path: Path, text: str) -> Table:
    data = re.search(r"^[ \t]*@data\b", text, re.I | re.M)
    if not data:
        raise _unreadable(path, "an ARFF file needs a line '@data'")
    names = ["".join(groups) for groups in _ATTRIBUTE.findall(text, 0, data.start())]
    if "{" in text[data.end() : data.end() + 20]:
        raise _unreadable(path, "sparse ARFF is not supported")
    header = _Header(names, text.count("\n", 0, data.end()) + 1)
    return _read_body(path, re.sub(r"\n%.*", "\n", text), ",", header, as_text=False)


def _read_body(path: Path, text: str, separator: str, header: _Header, as_text: bool) -> Table:
    start = 0
    for _ in range(header.start):
        start = text.find("\n", start) + 1 or len(text)
    if len(text) > _BULK_BYTES and not as_text and separator != " ":
        sample = _split(text[start : start + _HEAD_BYTES].split("\n", 40)[:40], separator)
        if bulk := read_bulk(text, start, separator, list(sample), len(header.names or ())):
            return _named(path, header, bulk[0], (bulk[1] + header.start + 1).tolist())
    reader = _split(io.StringIO(text[start:]), separator, strict=True)
    try:
        rows = [(header.start + reader.line_num, row) for row in reader]
    except csv.Error as error:
        raise InputError(
            f"{path}, line {header.start + reader.line_num}: a quotation mark is out of place "
            f"here or above ({error}). Close it or remove it."
        ) from error
    return _from_rows(path, header, rows)


def _from_rows(path: Path, header: _Header, numbered: Iterable[tuple[int, Row]]) -> Table:
    # CARMA and DARMA rule off their header with a row of % signs.
    kept = [(line, row) for line, row in numbered if "".join(row).strip("% \t\u00a0\x1a")]
    columns = list(zip_longest(*(row for _, row in kept), fillvalue=""))
    return _named(path, header, columns, [line for line, _ in kept])


def _first_filled(cells: Column) -> int | None:
    if isinstance(cells, np.ndarray):
        return next(iter(np.flatnonzero(~np.isnan(cells)).tolist()), None)
    return next((row for row, cell in enumerate(cells) if cell.strip()), None)


def _named(path: Path, header: _Header, columns: Sequence[Column], lines: Sequence[int]) -> Table:
    if not lines:
        raise InputError(f"{path}: the table has no rows. Export it again, with its data.")
    names = header.names or [str(place + 1) for place in range(len(columns))]
    named: dict[str, Column] = {}
    for place, (written, cells) in enumerate(zip_longest(names, columns)):
        name, cells = (
            " ".join((written or "").split()),
            [""] * len(lines) if cells is None else cells,
        )
        if not name or header.names is None:
            row = _first_filled(cells)
            if row is None or (not name and place == 0):  # pandas and R put row numbers there
                continue
            if not name:
                raise InputError(
                    f"{path}, line {lines[row]}: cell {place + 1} has no name in the header. "
                    "Name the column; or, if a value holds the separator, put it in quotes."
                )
        if name in named:
            raise InputError(f"{path}: two columns are called '{name}'. Rename or remove one.")
        named[name] = cells
    return Table(path, named, lines, header.names is not None, header.above)


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value)
    return "" if value is None else str(value)


def _read_sheet(path: Path, key: Key) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: [
                    list(map(_cell_text, row))
                    for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                        skip_empty_area=False
                    )
                ]
                for name in book.sheet_names
            }
    except (CalamineError, OSError) as error:
        raise _unreadable(path, error) from error
    headers = {name: _keyed_header(rows[:_HEAD_ROWS], key) for name, rows in sheets.items()}
    found = [name for name in sheets if headers[name]] or [name for name in sheets if sheets[name]]
    if len(found) != 1:
        listed = f"the sheets {', '.join(found)} each hold" if found else "no sheet holds"
        raise InputError(f"{path}: {listed} a table. Keep one table in each file.")
    rows = sheets[found[0]]
    header = headers[found[0]] or _plain_header(rows[:_HEAD_ROWS])
    return _from_rows(path, header, enumerate(rows[header.start :], header.start + 1))


def _read_parquet(path: Path) -> Table:
    import duckdb

    try:
        with duckdb.connect(config=dict(DUCKDB_OFFLINE)) as connection:
            # DuckDB takes a path as a pattern or a URL, and a folder 'a=b' as a column.
            literal = glob.escape(str(path.resolve()))
            arrays = connection.read_parquet(literal, hive_partitioning=False).fetchnumpy()
    except duckdb.Error as error:
        raise _unreadable(path, error) from error
    columns: list[Column] = []
    for array in map(np.ma.asarray, arrays.values()):
        if array.dtype.kind in "fiub":
            columns.append(np.ma.filled(array.astype(np.float64), np.nan))
        else:
            columns.append(list(map(_cell_text, array.tolist())))
    return _named(path, _Header(list(arrays), 0), columns, range(1, len(columns[0]) + 1))
