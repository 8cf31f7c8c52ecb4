"""Setting a fused estimate's scale and its band's width on held-out subjects."""

from collections.abc import Sequence

import numpy as np

from emotrace.metrics.scores import Z_90
from emotrace.signal import Array
from emotrace.stage import Training

UNCALIBRATED = np.ones(2)
_MOST_GAIN = 10.0
"""An estimate that needs more than this is noise, and is left near the prior."""


def calibration(fused: Sequence[Array], data: Training, mean: float, match: bool) -> Array:
    """Return factors for the estimate's distance from `mean`, and for its sd.

    `fused` holds that distance and the sd, per recording. With `match`, the first factor gives
    the estimate the ratings' spread, which maximises CCC. The second puts 90% of the ratings
    inside the 90% band. A clip counts once, as it does in scores.
    """
    parts = []
    for rows, signal, ratings in zip(fused, data.inputs, data.ratings, strict=True):
        evidence = ~np.isnan(signal.values).all(axis=1)
        table = np.column_stack([rows, ratings - mean, evidence])[~np.isnan(ratings)]
        if data.ratings_move:
            parts.append(table)
        elif table[:, 3].any():
            parts.append(table[table[:, 3] > 0].mean(axis=0, keepdims=True))
    if not sum(map(len, parts)):
        return UNCALIBRATED
    estimate, sd, rating, evidence = np.concatenate(parts).T
    spread, wanted = np.sqrt(evidence @ estimate**2), np.sqrt(evidence @ rating**2)
    gain = min(wanted / spread, _MOST_GAIN) if match and spread else 1.0
    misses = np.abs(gain * estimate - rating) / sd
    # Conformal prediction's correction: few clips give a wider band, not a luckier one.
    share = min(0.9 * (1 + 1 / len(misses)), 1)
    return np.array([gain, np.quantile(misses, share, method="higher") / Z_90])
