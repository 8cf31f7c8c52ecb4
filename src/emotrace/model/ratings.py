"""Ratings as training sees them."""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from emotrace.corpus import Recording
from emotrace.runner.graph import aligned, first_column
from emotrace.signal import Array, Signal

FASTEST_RATE = Fraction(25)
CLIP_RATE = Fraction(10)


def rating_rate(recordings: Sequence[Recording]) -> Fraction:
    """Return the rate for a recipe that follows the ratings: their usual one, from 1 to 25 Hz."""
    ratings = (rating for found in recordings for rating in found.ratings.values())
    rates = Counter(rating.rate for rating in ratings if isinstance(rating, Signal))
    usual = rates.most_common(1)[0][0] if rates else CLIP_RATE
    return min(max(usual, Fraction(1)), FASTEST_RATE)


def rated_values(recording: Recording, target: str) -> Array:
    """Return a recording's ratings of a target without their gaps. A clip has one."""
    rating = recording.ratings.get(target, np.nan)
    values = rating.values[:, 0] if isinstance(rating, Signal) else np.array([rating])
    return np.asarray(values[~np.isnan(values)], np.float64)


def ratings_at(recording: Recording, target: str, rows: Signal) -> Array:
    """Return the rating at each row of a signal: averaged down, or interpolated up."""
    rating = recording.ratings.get(target, np.nan)
    if not isinstance(rating, Signal):
        return np.full(len(rows), rating)
    if rating.rate < rows.rate:
        return np.interp(rows.times, rating.times, rating.values[:, 0], right=np.nan)
    values = aligned(rating.layout, rows.rate).feed(rating.values, last=True)
    return first_column(rating.layout.signal(values), len(rows))
