"""How close estimates are to ratings.

Every score uses population variances and skips pairs with a missing side. One that is undefined
is NaN, never 0.
"""

import math
from statistics import NormalDist

import numpy as np

from emotrace.signal import Array

Z_90 = NormalDist().inv_cdf(0.95)
"""A 90% band reaches this many sds to each side."""


def _pairs(estimate: Array, rating: Array) -> tuple[Array, Array]:
    estimate, rating = np.asarray(estimate, np.float64), np.asarray(rating, np.float64)
    present = ~np.isnan(estimate + rating)
    return (estimate, rating) if present.all() else (estimate[present], rating[present])


def _moments(estimate: Array, rating: Array) -> tuple[float, float, float, float]:
    """Return the gap between the means, both variances and the covariance."""
    estimate, rating = _pairs(estimate, rating)
    count = len(rating)
    if count < 2:
        return math.nan, math.nan, math.nan, math.nan
    gap = estimate.mean() - rating.mean()
    # Measured from its first value, a constant series has a variance of exactly 0.
    x, y = estimate - estimate[0], rating - rating[0]
    x -= x.mean()
    y -= y.mean()
    return float(gap), float((x * x).mean()), float((y * y).mean()), float((x * y).mean())


def ccc(estimate: Array, rating: Array) -> float:
    """Return Lin's (1989) concordance correlation. It is undefined for constant ratings.

    >>> round(ccc(np.array([1, 2, 3]), np.array([2, 3, 4])), 4)
    0.5714
    """
    gap, estimate_variance, rating_variance, covariance = _moments(estimate, rating)
    if not rating_variance > 0:
        return math.nan
    return 2 * covariance / (estimate_variance + rating_variance + gap**2)


def pcc(estimate: Array, rating: Array) -> float:
    """Return Pearson's correlation. It is undefined if either side is constant."""
    _, estimate_variance, rating_variance, covariance = _moments(estimate, rating)
    product = estimate_variance * rating_variance
    return covariance / math.sqrt(product) if product > 0 else math.nan


def rmse(estimate: Array, rating: Array) -> float:
    """Return the root of the mean squared error."""
    estimate, rating = _pairs(estimate, rating)
    return math.sqrt(np.mean((estimate - rating) ** 2)) if len(rating) else math.nan


def coverage_90(estimate: Array, sd: Array, rating: Array) -> float:
    """Return the share of ratings inside the 90% band."""
    error, reach = _pairs(np.abs(estimate - rating), Z_90 * sd)
    return float(np.mean(error <= reach)) if len(error) else math.nan


def interval_score_90(estimate: Array, sd: Array, rating: Array) -> float:
    """Return the 90% band's mean width plus 20 times how far it misses. Lower is better.

    This is the interval score of Gneiting and Raftery (2007).

    >>> round(interval_score_90(np.zeros(2), np.ones(2) / Z_90, np.array([0.5, 1.5])), 6)
    7.0
    """
    error, reach = _pairs(np.abs(estimate - rating), Z_90 * sd)
    scores = 2 * reach + 20 * np.maximum(error - reach, 0)
    return float(scores.mean()) if len(scores) else math.nan


def ccc_with_gaps(estimate: Array, rating: Array) -> float:
    """Return a CCC to rank by: a missing estimate is the ratings' mean, and undefined is -inf.

    Skipping missing estimates instead would reward settings that leave out the hard rows.
    """
    rated = ~np.isnan(rating)
    estimate, rating = estimate[rated], rating[rated]
    mean = rating.mean() if len(rating) else 0.0
    value = ccc(np.where(np.isnan(estimate), mean, estimate), rating)
    return -math.inf if math.isnan(value) else value
