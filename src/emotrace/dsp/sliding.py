"""Statistics over sliding windows, at a cost that does not grow with the window."""

import numpy as np

from emotrace.dsp.kernels import kernel
from emotrace.signal import Array

STATISTICS = ("mean", "sd", "max")


@kernel
def _add(totals: Array, row: Array) -> None:
    count, total, squares, peak = totals[0], totals[1], totals[2], totals[3]
    for column in range(len(row)):
        value = np.float64(row[column])
        present = value == value
        known = value if present else 0.0
        count[column] += 1.0 if present else 0.0
        total[column] += known
        squares[column] += known * known
        peak[column] = value if value > peak[column] else peak[column]


@kernel
def _clear(totals: Array) -> None:
    for column in range(totals.shape[1]):
        totals[0, column] = totals[1, column] = totals[2, column] = 0.0
        totals[3, column] = -np.inf


@kernel
def sliding_statistics(block: Array, ends: Array, width: int, least: int, wanted: Array) -> Array:
    """Summarise the `width` rows up to and including each of `ends`, which must not descend.

    `wanted` indexes `STATISTICS`; the result has the shape (ends, wanted, columns). Missing
    values are skipped, and a window with fewer than `least` values is missing.

    Each window is a suffix of one stretch plus a prefix of the next (van Herk 1992). Nothing is
    ever subtracted from a running total, so rounding errors do not build up over a recording.
    """
    columns = block.shape[1]
    output = np.empty((len(ends), len(wanted), columns), np.float32)
    running = np.empty((4, columns))
    first = 0
    while first < len(ends):
        pivot = ends[first]
        stop = first
        while stop < len(ends) and ends[stop] - width < pivot:
            stop += 1
        suffixes = np.empty((stop - first, 4, columns))
        _clear(running)
        row = pivot
        for window in range(stop - 1, first - 1, -1):
            while row > ends[window] - width:
                _add(running, block[row])
                row -= 1
            for part in range(4):
                for column in range(columns):
                    suffixes[window - first, part, column] = running[part, column]
        _clear(running)
        row = pivot + 1
        for window in range(first, stop):
            while row <= ends[window]:
                _add(running, block[row])
                row += 1
            for place in range(len(wanted)):
                _merge(
                    suffixes[window - first], running, least, wanted[place], output[window, place]
                )
        first = stop
    return output


@kernel
def _merge(before: Array, after: Array, least: int, statistic: int, output: Array) -> None:
    for column in range(len(output)):
        count = before[0, column] + after[0, column]
        if statistic == 2:
            value = max(before[3, column], after[3, column])
        else:
            value = (before[1, column] + after[1, column]) / count
            if statistic == 1:
                square = (before[2, column] + after[2, column]) / count
                value = np.sqrt(max(square - value * value, 0.0))
        output[column] = value if count >= least else np.nan


def sliding_mean(block: Array, ends: Array, width: int) -> Array:
    """Return the mean of the values present in each window."""
    return sliding_statistics(block, ends, width, 1, np.zeros(1, np.int64))[:, 0]
