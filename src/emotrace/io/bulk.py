"""The body of a long delimited table, through pandas' parser on all cores."""

import io
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from emotrace.io.columns import Column
from emotrace.io.numbers import decimal_mark, is_number
from emotrace.signal import Array

_PIECE = 2**22


def read_bulk(
    text: str, start: int, separator: str, sample: Sequence[Sequence[str]], width: int
) -> tuple[list[Column], Array] | None:
    """Return the columns of `text[start:]`, and which of its lines hold the rows.

    None means that the table needs a look at each cell, as any fault or odd spelling does.
    """
    import pandas as pd

    opening = [cell for row in sample for cell in row]
    mark = decimal_mark(opening)
    unsettled = mark is None and any("." in cell and is_number(cell) for cell in opening)
    if not opening or mark == separator or unsettled:
        return None
    names = range(max(width, *map(len, sample)))
    cuts = [start]
    while cuts[-1] < len(text):
        cuts.append(text.find("\n", cuts[-1] + _PIECE) + 1 or len(text))

    def parse(first: int, end: int) -> pd.DataFrame:
        if text.count(separator, first, text.find("\n", first) + 1 or end) >= len(names):
            raise ValueError("pandas would take this row's surplus cells for an index")
        return pd.read_csv(
            io.BytesIO(text[first:end].encode()),
            sep=separator,
            decimal=mark or ".",
            names=names,
            na_values=["?"],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )

    try:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            frame = pd.concat(pool.map(parse, cuts, cuts[1:]), ignore_index=True).dropna(how="all")
    except ValueError:
        return None
    columns: list[Column] = []
    for _, cells in frame.items():
        if cells.dtype.kind in "fiu":
            columns.append(cells.to_numpy(np.float64))
        elif any(is_number(str(cell)) for cell in cells.dropna().unique()):
            return None
        else:
            columns.append(list(map(str, cells.fillna("").tolist())))
    return columns, frame.index.to_numpy()
