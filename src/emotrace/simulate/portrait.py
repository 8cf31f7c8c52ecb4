"""A still face with its landmarks, and how each action of the face warps it.

Places are those of an aligned face: x + iy with y down, the eyes' centres at -0.5 and 0.5.
"""

from dataclasses import dataclass

import numpy as np

from emotrace.signal import Array

SIZE, PIXELS_PER_UNIT, CENTRE = 176, 40, 0.3j
"""The side of a portrait in pixels, its scale, and the place at its middle."""
ACTIONS = ("smile", "jaw", "brows", "squint", "turn")


def places(size: int = SIZE) -> Array:
    """Return the place of each pixel of a portrait, or of a finer copy of one."""
    line = ((np.arange(size) + 0.5) / size - 0.5) * SIZE / PIXELS_PER_UNIT
    return np.asarray(CENTRE + line + 1j * line[:, None])


def radius(grid: Array, centre: complex, width: float, height: float) -> Array:
    """Return how far each place is from a centre: 1 on the ellipse with these half-axes."""
    offset = grid - centre
    return np.asarray(np.sqrt((offset.real / width) ** 2 + (offset.imag / height) ** 2))


def glow(grid: Array, centre: complex, width: float, height: float) -> Array:
    """Return a Gaussian that is 1 at the centre."""
    return np.asarray(np.exp(-0.5 * radius(grid, centre, width, height) ** 2))


@dataclass(frozen=True, eq=False)
class Portrait:
    """A neutral face before a plain wall, which fills the picture's border."""

    picture: Array
    """RGB from 0 to 1."""
    eyes: tuple[complex, complex]
    brows: tuple[complex, complex]
    corners: tuple[complex, complex]
    lips: complex
    """The middle of the line between the lips."""

    def flows(self) -> Array:
        """Return how far each of `ACTIONS`, at strength 1, has moved what each pixel shows."""
        grid = places()
        smile, brows, squint = np.zeros((3, SIZE, SIZE), complex)
        for side, eye, brow, corner in zip(
            (-1, 1), self.eyes, self.brows, self.corners, strict=True
        ):
            smile += (0.13 * side - 0.14j) * glow(grid, corner + 0.1 * side - 0.05j, 0.2, 0.22)
            brows += -0.1j * glow(grid, brow - 0.08j, 0.33, 0.14)
            squint += -1j * (grid - eye).imag * glow(grid, eye, 0.25, 0.09)
        # What lies below the lips drops, and the line between them widens into an opening.
        below = np.clip((grid - self.lips).imag / 0.13, 0, 1)
        jaw = 0.1j * below * glow(grid, self.lips + 0.2j, 0.33, 0.6)
        turn = 0.1 * glow(grid, 0.5j, 0.6, 1.0) + 0j
        return np.stack([smile, jaw, brows, squint, turn])
