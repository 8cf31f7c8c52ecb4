"""A portrait set in motion before a camera.

Valence lifts the corners of the mouth. Arousal raises the brows, widens the eyes and moves the head
more. The jaw follows the voice.
"""

from collections.abc import Iterator

import numpy as np

from emotrace.dsp.kernels import vector_kernel
from emotrace.signal import Array
from emotrace.simulate.body import bumps
from emotrace.simulate.chance import RATE, at, drift, events
from emotrace.simulate.episode import DIM, Episode, Stretch
from emotrace.simulate.portrait import PIXELS_PER_UNIT, SIZE, Portrait, radius
from emotrace.simulate.voice import CONTROL_RATE, script

FRAME_SIZE = 128
_ZOOM = 1.05
"""A portrait's pixels per pixel of the frame. Faces stay above the 80 pixels that dlib needs."""
_LEAVING_SECONDS = 0.3
_GRAINS = 16


@vector_kernel
def _warp(picture: Array, flow: Array, corner: complex, step: complex, light: float) -> Array:
    """Sample a portrait bilinearly at `corner + (column + i row) step`, less the flow there."""
    frame = np.empty((FRAME_SIZE, FRAME_SIZE, 3), np.uint8)
    zero, last, gain = np.float32(0), np.float32(SIZE - 1.01), np.float32(light)
    across, down = np.float32(step.real), np.float32(step.imag)
    for row in range(FRAME_SIZE):
        start = corner + 1j * row * step
        for column in range(FRAME_SIZE):
            x = min(max(np.float32(start.real) + np.float32(column) * across, zero), last)
            y = min(max(np.float32(start.imag) + np.float32(column) * down, zero), last)
            moved = flow[np.uint32(y + np.float32(0.5)), np.uint32(x + np.float32(0.5))]
            x, y = min(max(x - moved.real, zero), last), min(max(y - moved.imag, zero), last)
            left, top, dx, dy = np.uint32(x), np.uint32(y), x - np.floor(x), y - np.floor(y)
            right, bottom = left + np.uint32(1), top + np.uint32(1)
            for colour in range(3):
                upper, lower = picture[top, left, colour], picture[bottom, left, colour]
                upper += dx * (picture[top, right, colour] - upper)
                lower += dx * (picture[bottom, right, colour] - lower)
                frame[row, column, colour] = np.uint8(gain * (upper + dy * (lower - upper)))
    return frame


def _actions(episode: Episode, times: Array) -> Array:
    """Return the strength of each of `ACTIONS` in each frame."""
    rng, (arousal, valence) = episode.rng("actions"), episode.cues("video")
    blinks = events(rng, np.full(episode.rows, 0.2))
    closing = bumps(blinks, episode.rows / RATE, RATE, [(0, 0.05, 1)]).clip(0, 1)
    smile = (0.4 + 0.36 * valence).clip(-0.6, 1.3)
    speaking = script(episode).voicing[(times * CONTROL_RATE).astype(int)]
    columns = [
        at(times, smile),
        0.5 * speaking,
        at(times, (0.2 + 0.5 * arousal).clip(-1, 1.4)),
        at(times, np.maximum((0.1 - 0.3 * arousal).clip(-0.6, 1), 4 * closing - 1)),
        at(times, 0.4 * drift(rng, episode.rows, 1.5)),
    ]
    return np.column_stack(columns).astype(np.float32)


def _camera(episode: Episode, times: Array) -> tuple[Array, Array, Array]:
    """Return each frame's first pixel in the portrait, the step to its next, and the light."""
    rng, restless = episode.rng("camera"), np.exp(0.25 * episode.cues("video")[0])
    x, y, roll = (at(times, restless * drift(rng, episode.rows, 0.8)) for _ in range(3))
    distance, light = (at(times, drift(rng, episode.rows, 6)) for _ in range(2))
    away = sum(each.depth(times, _LEAVING_SECONDS) for each in episode.absences("video"))
    centre = (SIZE - 1) * (0.5 + 0.5j) + 2.5 * x + 1.5j * y + SIZE * away
    step = _ZOOM * np.exp(0.015 * distance + 0.04j * roll)
    corner = centre - (FRAME_SIZE - 1) * (0.5 + 0.5j) * step
    return corner, step, (rng.uniform(0.85, 0.92) + 0.03 * light).clip(0.5, 1)


class _Veil:
    """One degraded stretch: a dim and grainy picture, or a hand before the lower face."""

    def __init__(self, episode: Episode, fault: Stretch, portrait: Portrait) -> None:
        rng = episode.rng("veil", str(fault))
        line = (np.arange(FRAME_SIZE) - FRAME_SIZE / 2) * _ZOOM / PIXELS_PER_UNIT
        grid = line + 1j * line[:, None]
        self._rng = rng
        if fault.kind == DIM:
            side = np.exp(2j * np.pi * rng.random())
            kept = rng.uniform(0.1, 0.16) * np.exp(0.4 * (grid * side).real)
            self._cover = (1 - kept)[..., None].astype(np.float32)
            grain = rng.normal(0, 6, (_GRAINS, FRAME_SIZE, FRAME_SIZE, 1))
            self._over = grain.astype(np.float32)
        else:
            tilted = (grid - complex(rng.uniform(-0.3, 0.3), 1.15)) * np.exp(
                rng.uniform(-0.4, 0.4) * 1j
            )
            hand = ((1 - radius(tilted, 0, 1.1, 0.6)) / 0.08).clip(0, 1)
            self._cover = hand[..., None].astype(np.float32)
            skin = np.median(portrait.picture[SIZE // 2, SIZE // 3 : -SIZE // 3], axis=0)
            fingers = 0.85 - 0.2 * np.cos(np.pi * tilted.imag / 0.28 + rng.uniform(0, np.pi)) ** 8
            self._over = (255 * skin * fingers[None, ..., None]).astype(np.float32)

    def __call__(self, frame: Array, depth: float) -> Array:
        over = self._over[self._rng.integers(len(self._over))]
        mixed = frame + np.float32(depth) * self._cover * (over - frame)
        return np.asarray(mixed.clip(0, 255).astype(np.uint8))


def frames(episode: Episode, portrait: Portrait, rate: int) -> Iterator[Array]:
    """Yield the video's frames as RGB bytes."""
    times = episode.clock(rate)
    picture = (255 * portrait.picture).astype(np.float32)
    flows = (PIXELS_PER_UNIT * portrait.flows()).astype(np.complex64).view(np.float32)
    flows = flows.reshape(len(flows), -1)
    faults, veil, veiled = episode.faults("video"), None, None
    shots = zip(times, _actions(episode, times), *_camera(episode, times), strict=True)
    for time, actions, corner, step, light in shots:
        flow = (actions @ flows).view(np.complex64).reshape(SIZE, SIZE)
        frame = _warp(picture, flow, corner, step, light)
        while faults and faults[0].end <= time:
            del faults[0]
        if faults and faults[0].start < time:
            if veil is None or veiled != faults[0]:
                veil, veiled = _Veil(episode, faults[0], portrait), faults[0]
            frame = veil(frame, float(faults[0].depth(time, 1)))
        yield frame
