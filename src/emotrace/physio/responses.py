"""Skin conductance responses, one by one and summarised."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

import numpy as np
from msgspec import Meta

from emotrace.dsp.kernels import kernel
from emotrace.dsp.sliding import sliding_mean
from emotrace.physio.eda import RATE, SKIN, conductance
from emotrace.physio.filters import Rerated
from emotrace.physio.windows import slope
from emotrace.signal import Array, Layout, exact_rate
from emotrace.stage import Chain, Rate, Run, Seconds, Stage, Weights, Windowed

Microsiemens = Annotated[float, Meta(gt=0, le=1e6)]
Measure = Literal["scl", "scr_rate", "scr_size", "drive", "rise", "activation"]
MEASURES: tuple[Measure, ...] = get_args(Measure)

_SHORTEST_RISE, _LONGEST_RISE, _SETTLED = 0.7, 8 * RATE, 2 * RATE
_PAST = _LONGEST_RISE + _SETTLED + 1
_DRYING_SECONDS = 400
_RISE_ROWS, _RISE_SHARE = 165 * RATE, 0.03
_RISE_WEIGHT = np.float32(1 / 3)


@kernel
def _responses(curve: Array, threshold: float) -> Array:
    """Return the amplitude and rise time of each response, trough to peak, in its peak's row."""
    output = np.full((len(curve), 2), np.nan, np.float32)
    rising = threshold / 5 / RATE
    for peak in range(_PAST, len(curve) - 1):
        if not curve[peak] - curve[peak - 1] > rising >= curve[peak + 1] - curve[peak]:
            continue
        onset = peak - 1
        while peak - onset < _LONGEST_RISE and curve[onset] - curve[onset - 1] > rising:
            onset -= 1
        amplitude, seconds = curve[peak] - curve[onset], (peak - onset) / RATE
        # Skin dries slowly. A rise that undoes a fall as fast is the electrode settling back.
        fall = curve[onset - _SETTLED] - curve[onset]
        slipped = fall != fall or fall > max(0.7 * amplitude, 0.05 * abs(curve[onset]))
        if amplitude >= threshold and seconds >= _SHORTEST_RISE and not slipped:
            output[peak, 0], output[peak, 1] = amplitude, seconds
    return output


@dataclass(frozen=True)
class Responses(Stage):
    """One row for each response, at its peak, among missing rows."""

    takes = "eda"

    threshold: Microsiemens = 0.03

    def describe(self, source: Layout) -> Layout:
        return Layout(SKIN.rate, ("amplitude", "rise_time"))

    def open(self, source: Layout, weights: Weights) -> Run:
        def compute(block: Array, anchors: Array) -> Array:
            return np.asarray(_responses(block.reshape(-1), self.threshold)[anchors])

        return Chain(conductance(source, "responses"), Windowed(compute, _PAST, 1))


@dataclass(frozen=True)
class Skin(Stage):
    """Measures of sweating over a trailing window.

    `scl` is the mean conductance, `scr_rate` the responses a minute and `scr_size` their mean
    amplitude. `drive` is the log of the level that the present sweating would lead to, if skin
    dries with a time constant of 400 s. `rise`, from -1 to 1, says whether conductance is above
    its mean of the last 165 s. `activation` is `drive + rise / 3`.
    """

    takes = "eda"

    window: Seconds = 60.0
    threshold: Microsiemens = 0.03
    measures: Annotated[tuple[Measure, ...], Meta(min_length=1)] = MEASURES
    rate: Rate = 25.0

    def describe(self, source: Layout) -> Layout:
        return Layout(exact_rate(self.rate), tuple(dict.fromkeys(self.measures)))

    def open(self, source: Layout, weights: Weights) -> Run:
        width, output = max(SKIN.rows(self.window), 1), self.describe(source)
        wanted = [MEASURES.index(name) for name in output.columns]

        def compute(block: Array, ends: Array) -> Array:
            curve = block.reshape(-1)
            sizes = _responses(curve, self.threshold)[:, 0]
            positive = np.maximum(curve, np.float32(0.01))
            # The bounds keep movement artefacts, which are far steeper than sweating, small.
            growth = np.clip(_DRYING_SECONDS * slope(curve, RATE) / positive, -0.6, 2)
            counts = np.float32(60 * RATE) * (sizes > 0) + 0 * curve
            parts = np.stack([curve, counts, sizes, np.log(positive * (1 + growth))], axis=1)
            means = sliding_mean(parts, ends, width)
            means[:, 2] = np.nan_to_num(means[:, 2])
            logs = np.log(positive)[:, None]
            rise = np.tanh((logs[ends] - sliding_mean(logs, ends, _RISE_ROWS)) / _RISE_SHARE)
            rows = np.hstack([means, rise, means[:, 3:] + _RISE_WEIGHT * rise])
            return np.asarray((rows + 0 * rise)[:, wanted])

        past = max(width + _PAST, _RISE_ROWS)
        return Rerated(
            conductance(source, "skin"), Windowed(compute, past, 1, SKIN.rate / output.rate)
        )
