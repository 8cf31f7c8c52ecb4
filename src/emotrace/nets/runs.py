"""Stored graphs as runs over a recording. A row with a missing value gives a missing row."""

import numpy as np

from emotrace.nets.examples import complete, streaks, window_rows
from emotrace.nets.runtime import opened
from emotrace.signal import Array, missing
from emotrace.stage import RowByRow, Run, Windowed

_FRAMES = 32
_WINDOW_VALUES = 1 << 19
"""The most frames, and values of windows, in one call. They keep memory flat."""


def frame_by_frame(graph: Array, output: str, width: int) -> Run:
    """Open a run that gives the `width` values of a graph's output for each row."""
    network = opened(graph, output)

    def compute(rows: Array) -> Array:
        result, present = missing(len(rows), (width,)), np.flatnonzero(complete(rows))
        for first in range(0, len(present), _FRAMES):
            part = present[first : first + _FRAMES]
            result[part] = network(rows[part].astype(np.float32, copy=False))
        return result

    return RowByRow(compute)


def window_by_window(graph: Array, width: int) -> Run:
    """Open a run that gives a recurrent graph's estimate from the rows up to each row.

    The windows are those of `Windows`.
    """
    network = opened(graph, "estimate")

    def compute(block: Array, anchors: Array) -> Array:
        result, lengths = missing(len(anchors), (1,)), streaks(complete(block), width)[anchors]
        present = np.flatnonzero(lengths)
        size = max(_WINDOW_VALUES // (width * max(block.shape[1], 100)), 32)
        for first in range(0, len(present), size):
            part = present[first : first + size]
            windows = block.take(window_rows(anchors[part], lengths[part]), axis=0)
            result[part] = network(windows, lengths[part])
        return result

    return Windowed(compute, past=width - 1)
