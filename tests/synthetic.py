"""Small synthetic inputs."""

from fractions import Fraction

import numpy as np
from scipy.signal import lfilter

from emotrace.signal import AUDIO_RATE, Signal


def signal(values, rate=25, columns=None):
    values = np.asarray(values, np.float32)
    values = values[:, None] if values.ndim == 1 else values
    names = columns or [f"f{n}" for n in range(values.shape[-1])]
    return Signal(values, Fraction(rate), tuple(names))


def audio(samples):
    return signal(samples, AUDIO_RATE, ["audio"])


def drifting(rng, rows, columns=1, memory=0.9):
    """Columns of unit-variance AR(1) noise."""
    noise = rng.standard_normal((rows, columns))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)


def babble(seconds, seed=0, pitch=140.0):
    """Speech-like sound: syllables of gliding pitch through changing formants, over faint noise."""
    rng = np.random.default_rng(seed)
    syllables = []
    while sum(map(len, syllables)) < seconds * AUDIO_RATE:
        count = int(rng.uniform(0.15, 0.3) * AUDIO_RATE)
        glide = pitch * np.linspace(*rng.uniform(0.8, 1.25, 2), count)
        pulses = np.diff(np.floor(np.cumsum(glide) / AUDIO_RATE), prepend=0)
        sound = lfilter([1, -1], [1, -1.9, 0.9025], pulses)
        for low, high in [(350, 800), (1000, 2000), (2400, 3000)]:
            angle = 2 * np.pi * rng.uniform(low, high) / AUDIO_RATE
            sound = lfilter([1], [1, -2 * 0.97 * np.cos(angle), 0.97**2], sound)
        sound *= np.hanning(count) * rng.uniform(0.1, 0.3) / np.abs(sound).max()
        syllables += [sound, np.zeros(int(rng.uniform(0.02, 0.1) * AUDIO_RATE))]
    samples = np.concatenate(syllables)[: round(seconds * AUDIO_RATE)]
    return (samples + 1e-4 * rng.standard_normal(len(samples))).astype(np.float32)
