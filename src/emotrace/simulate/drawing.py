"""A made-up face, painted from soft shapes."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from emotrace.signal import Array
from emotrace.simulate.portrait import SIZE, Portrait, glow, places, radius

_FINE = 2
_PALE, _DARK = np.array([0.93, 0.76, 0.66]), np.array([0.6, 0.42, 0.31])


class _Canvas:
    """Paints both halves of a face at once: shapes are given for the picture's right."""

    def __init__(self, wall: Array) -> None:
        self.grid = places(_FINE * SIZE)[:, SIZE * _FINE // 2 :].astype(np.complex64)
        self.x, self.y = self.grid.real, self.grid.imag
        self._half = np.tile(wall.astype(np.float32), (*self.grid.shape, 1))

    def oval(self, centre: complex, width: float, height: float, blur: float = 0.02) -> Array:
        return _inside((1 - radius(self.grid, centre, width, height)) * min(width, height), blur)

    def paint(self, cover: Array, colour: ArrayLike) -> None:
        self._half += cover[..., None] * (np.asarray(colour, np.float32) - self._half)

    def shade(self, centre: complex, width: float, height: float, change: float) -> None:
        self._half *= 1 + change * glow(self.grid, centre, width, height)[..., None]

    def picture(self) -> Array:
        whole = np.hstack([self._half[:, ::-1], self._half])
        return np.asarray(whole.reshape(SIZE, _FINE, SIZE, _FINE, 3).mean(axis=(1, 3)).clip(0, 1))


def _inside(margin: Array, blur: float = 0.02) -> Array:
    return np.asarray((margin / blur + 0.5).clip(0, 1))


def _head(canvas: _Canvas, rng: Generator, skin: Array, hair: Array) -> None:
    width, chin = rng.uniform(1.05, 1.12), rng.uniform(1.8, 1.9)
    canvas.paint(canvas.oval(-0.2j, width + 0.17, 1.5, 0.05), hair)
    canvas.paint(canvas.oval(1.6j, 0.7, 0.85, 0.05), 0.62 * skin)
    canvas.paint(canvas.oval(width + 0.03 + 0.3j, 0.14, 0.33), 0.8 * skin)
    middle = complex(0, (chin - 1.3) / 2)
    edge = radius(canvas.grid, middle, width, (chin + 1.3) / 2)
    hairline = _inside(canvas.y + rng.uniform(1.05, 1.2) - 0.45 * canvas.x**4, 0.08)
    lit = skin * (1 - 0.27 * edge.clip(0, 1)[..., None] ** 4)
    canvas.paint(_inside(1 - edge, 0.03) * hairline, lit)
    canvas.shade(0.6 + 0.5j, 0.22, 0.18, 0.07)
    canvas.shade(-0.7j, 0.5, 0.2, 0.06)


def _nose(canvas: _Canvas, skin: Array) -> None:
    canvas.shade(0.17 + 0.3j, 0.06, 0.25, -0.13)
    canvas.shade(0.45j, 0.06, 0.22, 0.1)
    canvas.shade(0.29 + 0.64j, 0.035, 0.08, -0.27)
    canvas.shade(0.76j, 0.16, 0.04, -0.3)
    canvas.paint(0.85 * canvas.oval(0.13 + 0.71j, 0.07, 0.035, 0.03), 0.25 * skin)


def _eye(canvas: _Canvas, iris: Array) -> None:
    canvas.shade(0.45 - 0.05j, 0.24, 0.13, -0.27)
    arch = 1 - ((canvas.x - 0.5) / 0.22) ** 2
    upper, lower = canvas.y + 0.09 * arch, 0.065 * arch - canvas.y
    opening = _inside(np.minimum(upper, lower))
    canvas.paint(opening, (0.85, 0.82, 0.8))
    canvas.paint(opening * canvas.oval(0.5 - 0.015j, 0.095, 0.095), iris)
    canvas.paint(canvas.oval(0.5 - 0.015j, 0.04, 0.04), (0.02, 0.02, 0.02))
    within = _inside(arch + 0.1, 0.2)
    canvas.paint(_inside(0.017 - abs(upper)) * within, (0.08, 0.05, 0.04))
    canvas.paint(0.3 * _inside(0.01 - abs(upper + 0.07)) * within, (0.2, 0.1, 0.08))


def _mouth(canvas: _Canvas, corner: complex, skin: Array) -> None:
    arch, down = 1 - (canvas.x / corner.real) ** 2, canvas.y - corner.imag
    lips = skin * (0.85, 0.6, 0.65)
    bow = 0.11 * arch - 0.025 * np.exp(-((canvas.x / 0.05) ** 2))
    canvas.shade(corner.imag * 1j + 0.25j, 0.2, 0.05, -0.17)
    canvas.paint(_inside(np.minimum(down + bow, 0.15 * arch - down), 0.03), lips)
    canvas.paint(0.2 * _inside(np.minimum(down + bow, -down), 0.03), 0.3 * lips)
    canvas.paint(_inside(0.016 - abs(down - 0.008)) * _inside(arch + 0.1, 0.2), (0.15, 0.05, 0.05))
    canvas.shade(corner, 0.05, 0.05, -0.25)


def drawn(rng: Generator) -> Portrait:
    """Return a new person, with their own colours and proportions."""
    skin = _PALE + rng.random() * (_DARK - _PALE)
    hair = rng.uniform(0.1, 0.3) * np.array([1, 0.75, 0.55])
    brow = complex(0.52, -rng.uniform(0.32, 0.34))
    corner = complex(rng.uniform(0.39, 0.41), rng.uniform(1.1, 1.14))
    canvas = _Canvas(rng.uniform(0.6, 0.75, 3))
    _head(canvas, rng, skin, hair)
    _nose(canvas, skin)
    _eye(canvas, rng.uniform(0.1, 0.28, 3))
    along = canvas.x - brow.real
    line = canvas.y - brow.imag - 0.8 * (along - 0.05) ** 2
    canvas.paint(0.9 * _inside(0.05 * (1 - (along / 0.34) ** 4) - abs(line), 0.04), hair)
    _mouth(canvas, corner, skin)
    pairs = [(-place.conjugate(), place) for place in (0.5 + 0j, brow, corner)]
    return Portrait(canvas.picture(), pairs[0], pairs[1], pairs[2], corner.imag * 1j)
