"""The running median."""

import numpy as np

from emotrace.dsp.kernels import kernel
from emotrace.signal import Array


@kernel
def running_median(values: Array, width: int) -> Array:
    """Return the median of the values present in each full window of `width`."""
    output = np.empty(len(values) - width + 1, np.float32)
    ordered = np.empty(width + 1, np.float32)
    count = 0
    for index in range(len(values)):
        if not np.isnan(values[index]):
            place = count
            while place and ordered[place - 1] > values[index]:
                ordered[place] = ordered[place - 1]
                place -= 1
            ordered[place] = values[index]
            count += 1
        if index >= width and not np.isnan(values[index - width]):
            count -= 1
            for place in range(count):
                if ordered[place] >= values[index - width]:
                    ordered[place] = ordered[place + 1]
        if index >= width - 1:
            middle = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
            output[index - width + 1] = middle if count else np.nan
    return output
