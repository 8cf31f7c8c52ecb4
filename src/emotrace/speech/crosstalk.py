"""Blank the quiet stretches, where a headset hears the other speaker (Brady et al. 2016, 3.2.3)."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from emotrace.dsp.gaps import gaussian_window
from emotrace.dsp.kernels import in_blocks
from emotrace.signal import AUDIO_RATE, Array, Layout
from emotrace.stage import Run, Seconds, Stage, Weights, Whole

_STEP = 16  # samples per value of the envelope: 1 ms, far finer than its smoothing
_STEPS_IN_CACHE = 1 << 13


def _compressed(samples: Array) -> Array:
    """Return the mean cube root of the magnitude in each step. Missing audio counts as silence."""
    means = np.empty(-(-len(samples) // _STEP), np.float32)

    def work(part: slice) -> None:
        piece = samples[part.start * _STEP : part.stop * _STEP]
        roots = np.zeros((part.stop - part.start) * _STEP, np.float32)
        np.fmax(np.abs(piece), 0, out=roots[: len(piece)])
        with np.errstate(divide="ignore"):  # np.cbrt is several times slower
            np.exp(np.log(roots) / 3, out=roots)
        means[part] = np.einsum("ij->i", roots.reshape(-1, _STEP)) / _STEP

    in_blocks(work, len(means), _STEPS_IN_CACHE)
    return means


@dataclass(frozen=True)
class Crosstalk(Stage):
    """Audio that is missing wherever its loudness stays below a share of the recording's peak."""

    takes = "audio"
    bulky = True
    causal_counterpart = "'speech'"

    threshold: Annotated[float, Meta(ge=0, lt=1)] = 0.45
    smoothing: Annotated[float, Meta(ge=0.01, le=2)] = 0.1
    """The length of the Gaussian window, in seconds."""
    shortest: Seconds = 0.15
    """Only quiet stretches that last longer than this are blanked."""

    def open(self, source: Layout, weights: Weights) -> Run:
        return Whole(self._blanked)

    def _blanked(self, rows: Array) -> Array:
        per_second = AUDIO_RATE // _STEP
        half = round(self.smoothing * per_second / 2)
        level = np.convolve(_compressed(rows[:, 0]), gaussian_window(2 * half + 1))[half:-half]
        quiet = level <= self.threshold * level.max()
        edges = np.flatnonzero(np.diff(quiet, prepend=False, append=False)).reshape(-1, 2)
        output = rows.astype(np.float32)
        for first, stop in edges[edges[:, 1] - edges[:, 0] > self.shortest * per_second] * _STEP:
            output[first:stop] = np.nan
        return output
