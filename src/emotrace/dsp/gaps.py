"""Filters over rows that never reach across a gap."""

import numpy as np

from emotrace.dsp.kernels import kernel
from emotrace.signal import Array
from emotrace.stage import Windowed


@kernel
def _filtered(
    block: Array, anchors: Array, taps: tuple[Array, Array, Array], past: int, future: int
) -> Array:
    filters, offsets, weights = taps
    columns = block.shape[1]
    output = np.zeros((len(anchors), filters[-1] + 1, columns), np.float32)
    first, last = 0, -1
    for row in range(len(anchors)):
        now = anchors[row]
        if now > last:
            first = last = now
        if not np.isnan(block[now, 0]):
            while first > now - past and not np.isnan(block[first - 1, 0]):
                first -= 1
            while last < now + future and not np.isnan(block[last + 1, 0]):
                last += 1
        for tap in range(len(weights)):
            source, weight, which = (
                min(max(now + offsets[tap], first), last),
                weights[tap],
                filters[tap],
            )
            for column in range(columns):
                output[row, which, column] += weight * block[source, column]
    return output


def filter_within(taps: Array, past: int) -> Windowed:
    """Open a run that weighs the rows around each row. At a gap or an end, the edge row repeats.

    `taps` holds one filter per row, and its first column weighs the row `past` rows back. The
    output has every input column for the first filter, then for the second, and so on. A gap is
    a row of NaN.
    """
    filters, places = np.nonzero(taps)
    # Opposite weights go next to each other, so that the slope of a constant is exactly 0.
    order = np.lexsort((np.abs(taps[filters, places]), filters))
    filters, places = filters[order], places[order]
    used = filters, places - past, taps[filters, places].astype(np.float32)
    future = taps.shape[1] - 1 - past

    def compute(block: Array, anchors: Array) -> Array:
        return _filtered(block, anchors, used, past, future).reshape(len(anchors), -1)

    return Windowed(compute, past, future)


def gaussian_window(length: int) -> Array:
    """Return a Gaussian of unit sum whose ends lie 2.5 sd from its middle (Harris 1978)."""
    window = np.exp(-0.5 * np.linspace(-2.5, 2.5, length) ** 2)
    return np.asarray(window / window.sum(), np.float32)
