"""Speech activity, so that silence is missing evidence and not an emotion.

Machines hum, beep and hiss with a fixed spectrum that at most grows and fades. A voice moves: its
pitch glides, and its formants take energy from one band to another. Either movement is a cue, and
the audible frames around a cue are speech. Every test is a ratio, so gain does not matter.
"""

from dataclasses import dataclass

import numpy as np

from emotrace.dsp.kernels import kernel
from emotrace.signal import Array, Layout
from emotrace.speech.voicing import (
    BANDS,
    BREADTH,
    FRAME,
    HARMONICITY,
    NOISE,
    PERIOD,
    POWER,
    WIDTH,
    voicing,
)
from emotrace.stage import Chain, Run, Stage, Weights, Windowed
from emotrace.stage.runs import joined

# Durations are in frames of 20 ms.
_BROAD = 18
"""Bins above the floor that a cue needs. A sine, even a sweeping one, covers fewer."""
_GLIDE_FRAMES, _HARMONIC = 4, 2.6
_LEAST_GLIDE, _LARGEST_STEP = 0.01, 0.12
_HELD, _SHIFT_SPAN = 3, 20
_LEAST_SHIFT = np.float32(10 ** (3.5 / 20))
_CUE = 3  # the column that `_cues` adds
_AFTER_CUE, _BEFORE_CUE = 40, 18
_AUDIBLE_BINS, _ABOVE_NOISE, _BELOW_CUE = 14, 4.0, 10**-3.5
_LEAD, _TAIL, _PAUSE = 2, 5, 18


@kernel
def _pitch_glides(frames: Array, now: int) -> bool:
    """Tell whether the frames up to `now` are harmonic, with a pitch that moves smoothly."""
    travel = largest = 0.0
    for row in range(now - _GLIDE_FRAMES + 1, now + 1):
        if not (frames[row, HARMONICITY] > _HARMONIC and frames[row, BREADTH] >= _BROAD):
            return False
    for row in range(now - _GLIDE_FRAMES + 2, now + 1):
        step = abs(frames[row, PERIOD] - frames[row - 1, PERIOD])
        travel, largest = travel + step, max(largest, step)
    # One step alone is a change of note, or the edge of a beep.
    return largest < _LARGEST_STEP and travel - largest > _LEAST_GLIDE


@kernel
def _cues(frames: Array, anchors: Array) -> Array:
    """Return each frame's power, noise and breadth, then its power again if it is a cue, else 0.

    The spectrum has shifted if, since an earlier moment, one band has risen and another fallen.
    Both moments must last, which the splatter of a click or a switch does not.
    """
    held = np.zeros(len(frames), np.bool_)
    low, high = np.empty_like(frames), np.empty_like(frames)
    for row in range(_HELD - 1, len(frames)):
        held[row] = True
        for back in range(_HELD):
            held[row] &= frames[row - back, BREADTH] >= _BROAD
        for band in range(BANDS, WIDTH):
            least = most = frames[row, band]
            for back in range(1, _HELD):
                value = frames[row - back, band]
                least, most = min(least, value), max(most, value)
            low[row, band], high[row, band] = least, most * _LEAST_SHIFT
    output = np.empty((len(anchors), 4), np.float32)
    for row, now in enumerate(anchors):
        cue = _pitch_glides(frames, now)
        for then in range(now - _SHIFT_SPAN, now - _HELD + 1):
            if held[now] and held[then] and not cue:
                risen = fallen = False
                for band in range(BANDS, WIDTH):
                    risen |= low[now, band] > high[then, band]
                    fallen |= low[then, band] > high[now, band]
                cue = risen and fallen
        for column in (POWER, NOISE, BREADTH):
            output[row, column] = frames[now, column]
        output[row, _CUE] = frames[now, POWER] if cue else 0
    return output


@kernel
def _speaking(frames: Array, anchors: Array) -> Array:
    """Return whether each frame is audible and near a cue, or in a short pause between such."""
    output = np.zeros(len(anchors), np.bool_)
    for row, now in enumerate(anchors):
        level, noise = 0.0, np.inf
        for near in range(now - _AFTER_CUE, now + _BEFORE_CUE + 1):
            if frames[near, _CUE] > level:
                level = frames[near, _CUE]
            # A recording that starts mid-word shows its floor only later.
            if near >= now and 0 < frames[near, NOISE] < noise:
                noise = frames[near, NOISE]
        if level == 0:
            continue
        since = until = _PAUSE + 1
        for near in range(now - _PAUSE, now + _BEFORE_CUE + 1):
            power = frames[near, POWER]
            clear = frames[near, BREADTH] >= _AUDIBLE_BINS or power > _ABOVE_NOISE * noise
            if clear and power > _BELOW_CUE * level:
                if near > now:
                    until = near - now
                    break
                since = now - near
        output[row] = since <= _TAIL or until <= _LEAD or since + until <= _PAUSE
    return output


class _Gate(Run):
    """Holds audio until `frames` has decided on it, and blanks it where the answer is no."""

    def __init__(self, frames: Run) -> None:
        self.ahead = frames.ahead
        self._frames = frames
        self._waiting: Array | None = None

    def push(self, rows: Array) -> Array | None:
        self._waiting = joined(self._waiting, rows)
        return self._release(self._frames.push(rows))

    def finish(self) -> Array | None:
        return self._release(self._frames.finish())

    def _release(self, speaking: Array | None) -> Array | None:
        if speaking is None or self._waiting is None:
            return None
        decided, self._waiting = np.split(self._waiting, [len(speaking) * FRAME])
        output: Array = np.repeat(np.where(speaking, np.float32(1), np.float32(np.nan)), FRAME)
        output = output[: len(decided), None]
        output *= decided
        return output


@dataclass(frozen=True)
class SpeechOnly(Stage):
    """The same audio, missing wherever nobody speaks. Pauses under 0.36 s stay in."""

    takes = "audio"
    bulky = True

    def open(self, source: Layout, weights: Weights) -> Run:
        cues = Windowed(_cues, past=_SHIFT_SPAN + _HELD)
        return _Gate(Chain(voicing(), cues, Windowed(_speaking, _AFTER_CUE, _BEFORE_CUE)))
