"""State-space models of a rating and its channels, identified from held-out estimates."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emotrace.signal import Array
from emotrace.stage import Training

CLIP_MEMORY = 4.0
"""Seconds. One rating per clip cannot show how fast a state changes, so this stands in."""
_LONGEST_MEMORY = 600.0
_TINY = 1e-12


class StateSpace(NamedTuple):
    """`x(k+1) = a x(k) + w`, `z(k) = C x(k) + bias + v`. The first state is rating less `mean`."""

    a: Array
    process: Array
    observe: Array
    bias: Array
    noise: Array
    mean: Array

    @property
    def prior(self) -> Array:
        """The state's covariance without any evidence."""
        return np.asarray(self.process / (1 - self.a**2))


class Measurements(NamedTuple):
    """Each channel regressed on the rating: `z = slope * (rating - mean) + bias + error`."""

    mean: float
    variance: float
    slope: Array
    bias: Array
    errors: Array
    """The errors' covariance, each pair over the rows that both channels have."""

    @classmethod
    def of(cls, data: Training) -> "Measurements":
        """Identify C, the bias and the full R (Brady et al. 2016, section 6)."""
        ratings = np.concatenate(data.ratings)
        rated = ~np.isnan(ratings)
        z = np.concatenate([signal.values for signal in data.inputs])[rated].astype(np.float64)
        mean = float(ratings[rated].mean()) if rated.any() else 0.0
        present = ~np.isnan(z)
        count = np.maximum(present.sum(axis=0), 1)
        x, z = (ratings[rated] - mean)[:, None] * present, np.nan_to_num(z)
        x_mean, z_mean = x.sum(axis=0) / count, z.sum(axis=0) / count
        x, z = (x - x_mean) * present, (z - z_mean) * present
        slope = (x * z).sum(axis=0) / ((x * x).sum(axis=0) + _TINY)
        error, shared = z - slope * x, present.T @ present.astype(np.float64)
        errors = _positive(error.T @ error / np.maximum(shared, 1))
        variance = float(ratings[rated].var()) if rated.any() else 0.0
        return cls(mean, max(variance, _TINY), slope, z_mean - slope * x_mean, errors)


def _positive(covariance: Array) -> Array:
    """Repair a covariance whose pairs come from different rows, or whose channels repeat."""
    scale = np.sqrt(np.diag(covariance) + _TINY)
    values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    return np.asarray((vectors * np.maximum(values, 1e-4)) @ vectors.T * np.outer(scale, scale))


def _lagged_pairs(series: Sequence[Array], lag: int) -> tuple[Array, Array]:
    """Return values and those `lag` rows later, where one recording has both."""
    before = np.concatenate([values[:-lag] for values in series])
    after = np.concatenate([values[lag:] for values in series])
    both = ~np.isnan(before + after)
    return before[both], after[both]


def _decay(seconds: float, data: Training) -> float:
    return math.exp(-1 / (seconds * data.layout.rate))


def _memory(data: Training, mean: float) -> float:
    """Return the seconds in which the ratings' autocorrelation falls to 1/e.

    Ratings are so smooth that the correlation of neighbours would suggest a far longer memory.
    """
    seconds = _LONGEST_MEMORY
    for lag in np.unique(np.geomspace(1, data.layout.rows(seconds) + 1, 30).astype(int)):
        before, after = (side - mean for side in _lagged_pairs(data.ratings, lag))
        if not before.any():
            break
        correlation = np.clip(before @ after / (before @ before), 0.01, 1 - 1e-9)
        seconds = min(lag / float(data.layout.rate) / -math.log(correlation), _LONGEST_MEMORY)
        if correlation < 1 / math.e:
            break
    return seconds


def white_errors(data: Training, memory: float | None) -> StateSpace:
    """The paper's model: A and Q by least squares, and channel errors that are new in each row."""
    found = Measurements.of(data)
    before, after = (side - found.mean for side in _lagged_pairs(data.ratings, 1))
    if memory or not data.ratings_move or not before.any():
        a = _decay(memory or CLIP_MEMORY, data)
        process = (1 - a * a) * found.variance
    else:
        limit = _decay(_LONGEST_MEMORY, data)
        a = float(np.clip(before @ after / (before @ before), -limit, limit))
        process = max(float(np.var(after - a * before)), _TINY * found.variance)
    return StateSpace(
        np.array([a]),
        np.array([[process]]),
        found.slope[:, None],
        found.bias,
        found.errors,
        np.array([found.mean]),
    )


def lasting_errors(data: Training, memory: float | None) -> StateSpace:
    """A model in which each channel's error is a state too, and fades as slowly as the rating.

    A second look at the same mistake then adds no confidence. What a channel changes from row to
    row beyond that is white noise. A channel that does not rise with the rating is ignored.
    """
    found = Measurements.of(data)
    a = _decay(memory or (_memory(data, found.mean) if data.ratings_move else CLIP_MEMORY), data)
    count, useful = len(found.slope), found.slope > 0
    prior = np.zeros((count + 1, count + 1))
    prior[0, 0] = found.variance
    # Weights for near-identical channels are unsteady, so each gets a little error of its own.
    prior[1:, 1:] = found.errors + 0.02 * np.diag(np.diag(found.errors))
    spread = found.slope**2 * found.variance + np.diag(found.errors)
    white = np.empty(count)
    for channel in range(count):
        before, after = _lagged_pairs([signal.values[:, channel] for signal in data.inputs], 1)
        change = np.sum((after - before) ** 2, dtype=np.float64) / max(len(before), 1)
        white[channel] = max(change / 2 - (1 - a) * spread[channel], 1e-6 * spread[channel])
    observe = np.column_stack([found.slope, np.eye(count)]) * useful[:, None]
    process = (1 - a * a) * prior
    return StateSpace(
        np.array([a]), process, observe, found.bias, np.diag(white), np.array([found.mean])
    )
