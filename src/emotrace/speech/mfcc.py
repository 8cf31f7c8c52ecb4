"""Mel-frequency cepstra and their deltas (Brady et al. 2016, section 3.2.1)."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Annotated

import numpy as np
from msgspec import Meta

from emotrace.dsp.kernels import kernel
from emotrace.dsp.spectra import FRAME_RATE, Filterbank, dct_weights, mel_weights, short_time
from emotrace.errors import InputError
from emotrace.signal import AUDIO_RATE, Array, Layout
from emotrace.stage import Chain, Run, Stage, Weights, Windowed

Hertz = Annotated[float, Meta(ge=0, le=AUDIO_RATE // 2)]

_WINDOW = np.hamming(AUDIO_RATE // 50 + 1)[:-1].astype(np.float32)
_FFT_SIZE = 512
_POWER_FLOOR = np.float32(1e-12)
_DELTA_REACH = 2


@cache
def _filterbanks(count: int, bands: int, low: float, high: float) -> tuple[Filterbank, Filterbank]:
    mel = mel_weights(bands, _FFT_SIZE, low, high)
    return Filterbank.of(mel), Filterbank.of(dct_weights(count, bands))


def cepstra(count: int, bands: int, low: float, high: float) -> Run:
    """Open a run from audio to the cepstra c0 and up of 20 ms Hamming frames, every 10 ms."""
    mel, dct = _filterbanks(count, bands, low, high)
    return short_time(
        _WINDOW, _FFT_SIZE, count, lambda power: dct(np.log(mel(power) + _POWER_FLOOR))
    )


@kernel
def _with_deltas(block: Array, anchors: Array, skip: int) -> Array:
    """Append regression slopes over five frames. At a gap or an end, the edge frame repeats."""
    count = block.shape[1]
    output = np.empty((len(anchors), 2 * count - skip), np.float32)
    for row in range(len(anchors)):
        now = anchors[row]
        back = now if np.isnan(block[now - 1, 0]) else now - 1
        far_back = back if np.isnan(block[back - 1, 0]) else back - 1
        on = now if np.isnan(block[now + 1, 0]) else now + 1
        far_on = on if np.isnan(block[on + 1, 0]) else on + 1
        for index in range(skip, count):
            output[row, index - skip] = block[now, index]
        scale = np.nan if np.isnan(block[now, 0]) else 0.1
        for index in range(count):
            near = block[on, index] - block[back, index]
            far = block[far_on, index] - block[far_back, index]
            output[row, count - skip + index] = (near + 2 * far) * scale
    return output


@dataclass(frozen=True)
class Mfcc(Stage):
    """Cepstra of 20 ms Hamming frames every 10 ms, then their deltas."""

    takes = "audio"

    cepstra: Annotated[int, Meta(ge=2, le=80)] = 20
    bands: Annotated[int, Meta(ge=2, le=80)] = 40
    low: Hertz = 20.0
    high: Hertz = 8000.0
    level: bool = True
    """Keep c0. It is the only column that depends on the microphone's gain."""

    def __post_init__(self) -> None:
        if self.cepstra > self.bands or self.low >= self.high:
            raise InputError("Keep 'cepstra' at or below 'bands', and 'low' below 'high'.")

    def describe(self, source: Layout) -> Layout:
        static = [f"mfcc{n}" for n in range(not self.level, self.cepstra)]
        deltas = [f"mfcc{n}_delta" for n in range(self.cepstra)]
        return Layout(Fraction(FRAME_RATE), (*static, *deltas))

    def open(self, source: Layout, weights: Weights) -> Run:
        skip = int(not self.level)
        return Chain(
            cepstra(self.cepstra, self.bands, self.low, self.high),
            Windowed(lambda block, at: _with_deltas(block, at, skip), _DELTA_REACH, _DELTA_REACH),
        )
