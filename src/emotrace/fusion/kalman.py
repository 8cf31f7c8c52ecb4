"""Fusion by a Kalman filter (Brady et al. 2016, section 6)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from emotrace.dsp.kalman import kalman_filter
from emotrace.fusion.calibrate import UNCALIBRATED, calibration
from emotrace.fusion.identify import StateSpace, lasting_errors, white_errors
from emotrace.signal import Array, Layout
from emotrace.stage import Recurrent, Regressor, Run, Seconds, Training, Weights

_MODELS = {"lasting": lasting_errors, "white": white_errors}


@dataclass(frozen=True)
class Kalman(Regressor):
    """Merges channels, any of which may be missing at any time, into an estimate and its sd.

    Without evidence the estimate relaxes to the training mean, and the sd grows.
    """

    errors: Literal["lasting", "white"] = "lasting"
    """Whether a channel's error lasts, or is new in each row as in the paper."""
    memory: Seconds | None = None
    """How long the state takes to fade by 1/e. By default it is identified from the ratings."""
    match: bool = True
    """Give the estimate the ratings' spread, for the best CCC, and not the least RMSE."""

    def describe(self, source: Layout) -> Layout:
        return Layout(source.rate, ("estimate", "sd"))

    def fit(self, data: Training) -> Weights:
        model = _MODELS[self.errors](data, self.memory)
        raw = {**model._asdict(), "mean": np.zeros(1), "calibration": UNCALIBRATED}
        fused = [self.apply(signal, raw).values for signal in data.inputs]
        factors = calibration(fused, data, model.mean.item(), self.match)
        return {**model._asdict(), "calibration": factors}

    def open(self, source: Layout, weights: Weights) -> Run:
        model = StateSpace(*(np.ascontiguousarray(weights[name]) for name in StateSpace._fields))
        system = model.a.item(), model.process, model.observe, model.noise
        factors, origin = weights["calibration"], np.array([model.mean.item(), 0])

        def step(rows: Array, state: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
            output = kalman_filter(rows - model.bias, *system, *state)
            output[:, 1] = np.sqrt(np.maximum(output[:, 1], 1e-30))
            return (output * factors + origin).astype(np.float32), state

        return Recurrent(step, (np.zeros(len(model.process)), model.prior))
