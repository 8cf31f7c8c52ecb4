"""Signs of loose electrodes and movement in a signal that is still there."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from emotrace.physio.contact import sensor_of
from emotrace.signal import Array, Layout
from emotrace.stage import Run, Stage, Weights, Windowed

_SECONDS = 2


@dataclass(frozen=True)
class WaveShape(Stage):
    """The logs of three ratios over the last 2 s, once a second. None depends on the unit.

    Artefacts lower an ECG's `kurtosis`, change a wave's `roughness` (its steps against its sd),
    and raise the skin's `swing` (its sd against its size).
    """

    def describe(self, source: Layout) -> Layout:
        return Layout(Fraction(1), ("kurtosis", "roughness", "swing"))

    def open(self, source: Layout, weights: Weights) -> Run:
        sensor_of(source, "wave-shape", "ecg", "ppg", "eda")
        width = source.rows(_SECONDS)

        def compute(block: Array, anchors: Array) -> Array:
            windows = block[anchors[:, None] - np.arange(width), 0].astype(np.float64)
            mean = windows.mean(axis=1)
            squares = (windows - mean[:, None]) ** 2
            variance = squares.mean(axis=1)
            variance[variance == 0] = np.nan
            ratios = [
                (squares * squares).mean(axis=1) / variance**2,
                np.sqrt((np.diff(windows) ** 2).mean(axis=1) / variance),
                np.sqrt(variance / (variance + mean**2)),
            ]
            return np.asarray(np.log(np.column_stack(ratios)), np.float32)

        return Windowed(compute, width - 1, 0, source.rate)
