"""Pitch against Praat."""

from collections.abc import Iterator
from functools import partial

import parselmouth

from bench.harness import Comparison, best_time, speech
from emotrace.signal import AUDIO_RATE
from emotrace.speech.pitch import Pitch


def compare() -> Iterator[Comparison]:
    for name, seconds in [("3 s", 3), ("5 min", 300)]:
        audio = speech(seconds)
        sound = parselmouth.Sound(audio.values[:, 0], AUDIO_RATE)
        ours = best_time(partial(Pitch().apply, audio))
        peer = best_time(partial(sound.to_pitch_ac, 0.01))
        yield Comparison(f"Pitch, {name}", ours, "Parselmouth", peer)
