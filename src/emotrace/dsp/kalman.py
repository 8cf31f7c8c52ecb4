"""The Kalman filter for `x(k+1) = a x(k) + w(k)`, `z(k) = C x(k) + v(k)`, with gaps in `z`."""

import numpy as np

from emotrace.dsp.kernels import kernel
from emotrace.signal import Array


@kernel
def _decorrelate(noise: Array, observe: Array, present: Array, mix: Array, rows: Array) -> None:
    """Find `mix`, which makes the present measurements' noise white, and `rows = mix @ C`."""
    count = len(present)
    lower = np.zeros((count, count))
    for i in range(count):
        for j in range(count):
            mix[i, j] = 0.0
        for k in range(rows.shape[1]):
            rows[i, k] = 0.0
        if not present[i]:
            continue
        for j in range(i + 1):
            if present[j]:
                total = noise[i, j]
                for k in range(j):
                    total -= lower[i, k] * lower[j, k]
                lower[i, j] = np.sqrt(total) if i == j else total / lower[j, j]
        for j in range(i + 1):
            total = 1.0 if i == j else 0.0
            for k in range(j, i):
                total -= lower[i, k] * mix[k, j]
            mix[i, j] = total / lower[i, i]
            for k in range(rows.shape[1]):
                rows[i, k] += mix[i, j] * observe[j, k]


@kernel
def kalman_filter(
    z: Array, a: float, process: Array, observe: Array, noise: Array, mean: Array, cov: Array
) -> Array:
    """Return the first state's mean and variance after each row of measurements.

    `mean` and `cov` hold the prediction for the first row, and are left at the one for the next.
    Measurements are decorrelated and taken one by one, so no matrix is inverted per row.
    """
    count, size = observe.shape
    output = np.empty((len(z), 2))
    present = np.zeros(count, np.bool_)
    mix, rows, gain = np.zeros((count, count)), np.zeros((count, size)), np.empty(size)
    for row in range(len(z)):
        changed = False
        for i in range(count):
            changed |= present[i] == np.isnan(z[row, i])
            present[i] = not np.isnan(z[row, i])
        if changed:
            _decorrelate(noise, observe, present, mix, rows)
        for i in range(count):
            if not present[i]:
                continue
            surprise, spread = 0.0, 1.0
            for j in range(i + 1):
                if present[j]:
                    surprise += mix[i, j] * z[row, j]
            for j in range(size):
                total = 0.0
                for k in range(size):
                    total += cov[j, k] * rows[i, k]
                gain[j] = total
                spread += rows[i, j] * total
                surprise -= rows[i, j] * mean[j]
            inverse = 1 / spread
            for j in range(size):
                mean[j] += gain[j] * surprise * inverse
                for k in range(size):
                    cov[j, k] -= gain[j] * gain[k] * inverse
        output[row, 0], output[row, 1] = mean[0], cov[0, 0]
        for j in range(size):
            mean[j] = a * mean[j] if abs(mean[j]) > 1e-100 else 0.0
            for k in range(size):
                cov[j, k] = a * a * cov[j, k] + process[j, k]
    return output
