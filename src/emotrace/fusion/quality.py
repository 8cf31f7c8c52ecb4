"""How far to trust each channel in each row, learned from signs of its sensor's quality."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from emotrace.signal import Array, Layout
from emotrace.stage import Training, Weights

QUALITY = " quality"
"""Fusion's input holds the channels, and then columns named `<channel> quality.<sign>`."""

_KNOTS = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
_LASTING_SECONDS = 10.0
"""About how long an error lasts, so that many rows of one mistake count as one."""
_MOST_ROWS = 20_000
_STEPS = 20
_LOG_VARIANCE_RANGE = (-2.0, 6.0)


@dataclass(frozen=True)
class Columns:
    """The parts of fusion's input."""

    channels: int
    owners: Sequence[int]
    """For each further column, the channel whose quality it shows."""

    @classmethod
    def of(cls, layout: Layout) -> "Columns":
        """Tell them apart by name."""
        split = [name.partition(f"{QUALITY}.") for name in layout.columns]
        names = [name for name, mark, _ in split if not mark]
        return cls(len(names), [names.index(name) for name, mark, _ in split if mark])

    def estimates(self, data: Training) -> Training:
        """Return the data without the signs of quality."""
        count = self.channels
        return replace(
            data,
            inputs=[
                replace(signal, values=signal.values[:, :count], columns=signal.columns[:count])
                for signal in data.inputs
            ],
        )

    def trust(self, rows: Array, weights: Weights) -> Array:
        """Return each channel's usual error sd over its error sd in each row."""
        if not self.owners:
            return np.ones((len(rows), self.channels))
        log_variance = np.zeros((len(rows), self.channels))
        for sign, owner in enumerate(self.owners):
            curve = weights["quality_knots"][sign], weights["quality_effects"][sign]
            log_variance[:, owner] += np.nan_to_num(
                np.interp(rows[:, self.channels + sign], *curve)
            )
        return np.exp(-0.5 * np.clip(log_variance, *_LOG_VARIANCE_RANGE))

    def fit(self, rows: Array, errors: Array, rate: float) -> Weights:
        """Give each sign a broken line, so that their sum is the log of the errors' variance."""
        knots, effects = np.zeros((2, len(self.owners), len(_KNOTS)))
        for channel in set(self.owners):
            signs = np.flatnonzero(np.equal(self.owners, channel))
            known = np.flatnonzero(~np.isnan(errors[:, channel]))
            stride = len(known) // _MOST_ROWS + 1
            known = known[::stride]
            if errors[known, channel].any():
                values = rows[known][:, self.channels + signs]
                repeats = max(_LASTING_SECONDS * rate / stride, 1)
                knots[signs], effects[signs] = _curves(values, errors[known, channel], repeats)
        return {"quality_knots": knots, "quality_effects": effects}


def _curves(signs: Array, errors: Array, repeats: float) -> tuple[Array, Array]:
    """Gamma regression of the squared errors, with a unit normal prior on each knot's effect."""
    knots, bases = [], []
    for sign in signs.T.astype(np.float64):
        known = ~np.isnan(sign)
        knots.append(np.quantile(sign[known] if known.any() else [0.0], _KNOTS))
        hats = [np.interp(sign, knots[-1], unit) for unit in np.eye(len(_KNOTS))]
        bases.append(np.column_stack(hats) * known[:, None])
    design = np.nan_to_num(np.hstack([np.ones((len(signs), 1)), *bases]))
    prior = np.diag([0.0] + [2 * repeats] * (design.shape[1] - 1))
    curvature, squares = design.T @ design + prior, errors**2 / np.mean(errors**2)
    weights = np.zeros(design.shape[1])
    for _ in range(_STEPS):
        slope = design.T @ (squares * np.exp(-design @ weights) - 1) - prior @ weights
        step = np.linalg.solve(curvature, slope)
        weights += step / max(np.abs(step).max(), 1)
    return np.array(knots), weights[1:].reshape(-1, len(_KNOTS))
