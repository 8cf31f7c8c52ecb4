"""The uncertainty of a joined CCC, by resampling whole subjects."""

from collections.abc import Sequence

import numpy as np

from emotrace.signal import Array

RESAMPLES = 2000


def resampled_ccc(
    estimates: Sequence[Array], ratings: Sequence[Array], subjects: Sequence[str]
) -> Array:
    """Return the CCC of each resample. The draws depend on the subjects alone, so they pair up."""
    names, owner = np.unique(subjects, return_inverse=True)
    rows = np.repeat(owner, [len(rating) for rating in ratings])
    x, y = np.concatenate(estimates), np.concatenate(ratings)
    x, y = x - y[0], y - y[0]
    sums = np.column_stack([np.bincount(rows, term) for term in (None, x, y, x * x, y * y, x * y)])
    draws = np.random.default_rng(0).multinomial(
        len(names), np.full(len(names), 1 / len(names)), RESAMPLES
    )
    totals = draws @ sums
    x, y, xx, yy, xy = (totals[:, 1:] / totals[:, :1]).T
    defined = (yy - y * y > 1e-12 * yy) & (len(names) > 1)
    return np.asarray(2 * (xy - x * y) / np.where(defined, xx + yy - 2 * x * y, np.nan))


def interval(resamples: Array) -> list[float] | None:
    """Return the central 95% of the resamples, or None if most are undefined."""
    defined = resamples[~np.isnan(resamples)]
    return np.quantile(defined, [0.025, 0.975]).tolist() if len(defined) > RESAMPLES / 2 else None
