"""Features as ranks, which tames outliers and lets a linear model bend."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from emotrace.signal import Array, Layout
from emotrace.stage import Learner, RowByRow, Run, Training, Weights

_RANKS = np.linspace(-1, 1, 33)
_MOST_ROWS = 50_000


@dataclass(frozen=True)
class Rank(Learner):
    """Each value's rank in the training set, from -1 to 1, and the powers of that rank."""

    degree: Annotated[int, Meta(ge=0, le=5)] = 1
    """The highest power. With 0 the values pass unchanged, so that a search can go without."""

    def describe(self, source: Layout) -> Layout:
        powers = range(1, self.degree + 1)
        names = tuple(f"{column}_rank{power}" for power in powers for column in source.columns)
        return Layout(source.rate, names or source.columns)

    def fit(self, data: Training) -> Weights:
        if not self.degree:
            return {}
        stride = sum(map(len, data.inputs)) // _MOST_ROWS + 1
        sample = np.concatenate([signal.values[::stride] for signal in data.inputs])
        columns = (column[~np.isnan(column)] for column in sample.T)
        shares = (_RANKS + 1) / 2
        return {"quantiles": np.stack([np.quantile(c if len(c) else [0], shares) for c in columns])}

    def open(self, source: Layout, weights: Weights) -> Run:
        def compute(rows: Array) -> Array:
            pairs = zip(rows.T, weights["quantiles"], strict=True)
            ranks = np.column_stack([np.interp(column, knots, _RANKS) for column, knots in pairs])
            powers = [ranks**power for power in range(1, self.degree + 1)]
            return np.hstack(powers, dtype=np.float32)

        return RowByRow(compute if self.degree else lambda rows: rows)
