"""A sign of noise over the voice."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from emotrace.signal import AUDIO_RATE, Array, Layout
from emotrace.stage import Chain, Run, Stage, Weights, Windowed

_FRAME = AUDIO_RATE // 50
_SPAN, _HOP = 100, 10
_MOST_DECIBELS = 60.0


def _levels(block: Array, anchors: Array) -> Array:
    frames = block[anchors[0] : anchors[-1] + _FRAME].reshape(-1, _FRAME)
    return np.asarray(10 * np.log10(np.einsum("ij,ij->i", frames, frames) + 1e-12))[:, None]


def _range(block: Array, anchors: Array) -> Array:
    levels = np.sort(block[anchors[:, None] - np.arange(_SPAN), 0], axis=1)  # gaps go last
    last = (~np.isnan(levels)).sum(axis=1, keepdims=True) - 1
    low, high = np.take_along_axis(levels, last * [1, 19] // 20, axis=1).T
    return np.asarray(np.minimum(high - low, _MOST_DECIBELS), np.float32)[:, None]


@dataclass(frozen=True)
class Clarity(Stage):
    """Decibels between the loud and the quiet moments of the last 2 s. Noise fills the gaps."""

    takes = "audio"

    def describe(self, source: Layout) -> Layout:
        return Layout(Fraction(AUDIO_RATE, _FRAME * _HOP), ("clarity",))

    def open(self, source: Layout, weights: Weights) -> Run:
        return Chain(Windowed(_levels, 0, _FRAME - 1, _FRAME), Windowed(_range, _SPAN - 1, 0, _HOP))
