"""Aligned grey pictures of the face, for the networks (Brady et al. 2016, section 4.1.1)."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np
from msgspec import Meta

from emotrace.face.points import FIRST_PIXEL, pixel_columns, span
from emotrace.signal import Array, Layout
from emotrace.stage import RowByRow, Run, Stage, Weights

_LEAST_CONTRAST = np.float32(1 / 255)


@cache
def _resizer(old: int, new: int) -> Array:
    """Return the weights of linear interpolation, widened against aliasing when shrinking."""
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    weights = np.maximum(1 - abs(np.arange(old) - centres[:, None]) / max(old / new, 1), 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


@dataclass(frozen=True)
class FaceCrops(Stage):
    """The tracker's patch as (size, size, 1) pictures, each with mean 0 and sd 1."""

    size: Annotated[int, Meta(ge=8, le=256)] = 48

    def describe(self, source: Layout) -> Layout:
        return Layout(source.rate, ("grey",))

    def open(self, source: Layout, weights: Weights) -> Run:
        after = len(source.columns) - (*source.columns, FIRST_PIXEL).index(FIRST_PIXEL)
        side = max(math.isqrt(after), 1)
        need = "the stage 'face' or 'dlib-face', with a 'patch' above 0"
        pixels = span(source, pixel_columns(side), need)
        resizer = _resizer(side, self.size)

        def compute(rows: Array) -> Array:
            crops: Array = resizer @ rows[:, pixels].reshape(-1, side, side) @ resizer.T
            crops -= crops.mean(axis=(1, 2), keepdims=True)
            crops /= np.maximum(crops.std(axis=(1, 2), keepdims=True), _LEAST_CONTRAST)
            return crops[..., None]

        return RowByRow(compute)
