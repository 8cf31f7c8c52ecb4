"""Cutting turned and scaled squares out of frames.

A position in a picture is the complex number x + iy, with y down and the first pixel's centre at
0.5 + 0.5i. A similarity transform is then one multiplication and one addition.
"""

import math
from typing import NamedTuple

import numpy as np

from emotrace.dsp.kernels import vector_kernel
from emotrace.signal import Array

_MOST_TAPS = 4


class Square(NamedTuple):
    """A square in a frame."""

    centre: complex
    side: complex
    """Its top edge, from left to right."""

    def to_frame(self, points: Array) -> Array:
        """Return the frame's positions of points given from 0 to 1 across the square."""
        return self.centre + (points - (0.5 + 0.5j)) * self.side


@vector_kernel
def _resample(
    pixels: Array, width: int, corner: complex, step: complex, gain: float, output: Array
) -> None:
    """Sample interleaved RGB bilinearly at `corner + (column + i row) step`. Edges repeat."""
    size, height = len(output), len(pixels) // (3 * width)
    right, bottom = np.float32(width - 1), np.float32(height - 1)
    across, down, scale = np.float32(step.real), np.float32(step.imag), np.float32(gain / 65536)
    zero, levels = np.float32(0), np.float32(256)
    xs, ys = np.empty(size, np.int32), np.empty(size, np.int32)
    three, eight, stride = np.uint64(3), np.uint64(8), np.uint64(3 * width)
    one, two, low, full = np.uint64(1), np.uint64(2), np.uint64(255), np.uint64(256)
    for row in range(size):
        x0 = np.float32(corner.real - row * step.imag)
        y0 = np.float32(corner.imag + row * step.real)
        for column in range(size):
            xs[column] = min(max(x0 + np.float32(column) * across, zero), right) * levels
            ys[column] = min(max(y0 + np.float32(column) * down, zero), bottom) * levels
        line = output[row]
        for column in range(size):
            # Unsigned fixed point spares the checks for negative indices and the conversions.
            x, y = np.uint64(xs[column]), np.uint64(ys[column])
            dx, dy = x & low, y & low
            a = (y >> eight) * stride + (x >> eight) * three
            b = a + three if dx else a
            c, d = (a + stride, b + stride) if dy else (a, b)
            for colour in (np.uint64(0), one, two):
                upper = pixels[a + colour] * (full - dx) + pixels[b + colour] * dx
                lower = pixels[c + colour] * (full - dx) + pixels[d + colour] * dx
                line[column, colour] = (
                    np.float32(np.int32(upper * (full - dy) + lower * dy)) * scale
                )


def cut(frame: Array, square: Square, size: int, most_taps: int = _MOST_TAPS) -> Array:
    """Return a square of an RGB frame as (size, size, 3) values from 0 to 1.

    Where the square shrinks, up to `most_taps` squared samples are averaged against aliasing.
    """
    taps = min(max(round(abs(square.side) / size), 1), most_taps)
    fine = size * taps
    step = complex(square.side / fine)
    corner = complex(square.centre - (0.5 + 0.5j) * (square.side - step + 1))
    output = np.empty((fine, fine, 3), np.float32)
    pixels = frame.reshape(-1)
    pixels.flags.writeable = False  # so that one compiled signature serves every frame
    _resample(pixels, frame.shape[1], corner, step, 1 / (255 * taps * taps), output)
    return output if taps == 1 else _box_sums(output, taps)


@vector_kernel
def _box_sums(fine: Array, taps: int) -> Array:
    size = len(fine) // taps
    output = np.zeros((size, size, 3), np.float32)
    for row in range(size * taps):
        line = output[row // taps]
        for column in range(size):
            for tap in range(taps):
                for colour in range(3):
                    line[column, colour] += fine[row, column * taps + tap, colour]
    return output


def tiles(height: int, width: int, side: float) -> list[Square]:
    """Return upright squares that cover a frame and overlap by a third or more."""

    def centres(length: int) -> Array:
        if length <= side:
            return np.array([length / 2])
        return np.linspace(side / 2, length - side / 2, math.ceil(1.5 * (length / side - 1)) + 1)

    return [Square(complex(x, y), side) for y in centres(height) for x in centres(width)]
