"""Small synthetic videos of the London photos."""

import os
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

from bench.stitched_faces import photo, shot
from emotrace.errors import InputError
from emotrace.face.finders import dlib_models
from emotrace.io.video import COLOURS
from emotrace.signal import Signal


def video(frames, rate=25):
    return Signal(np.stack(frames), Fraction(rate), COLOURS)


@cache
def head(person, size=160, smiling=False):
    return shot(photo(person, smiling), size)


def scene(*placed, height=180, width=480):
    """Draw each (picture, left, top) in turn, cut to an oval, on a plain wall."""
    frame = np.full((height, width, 3), (110, 120, 130), np.uint8)
    for picture, left, top in placed:
        y, x = np.mgrid[: len(picture), : len(picture)]
        u, v = 2 * x / len(picture) - 1, 2 * y / len(picture) - 1
        shown = ((u / 0.7) ** 2 + v**2 < 1) & (x + left >= 0) & (x + left < width)
        frame[y[shown] + top, x[shown] + left] = picture[shown]
    return frame


def need_dlib():
    try:
        dlib_models()
    except InputError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
