"""All 88 sliding eGeMAPS parameters, against openSMILE's descriptor pass alone."""

from collections.abc import Iterator
from functools import partial

import opensmile

from bench.harness import Comparison, best_time, speech
from emotrace.signal import AUDIO_RATE
from emotrace.speech.egemaps import Egemaps


def compare() -> Iterator[Comparison]:
    smile = opensmile.Smile(
        opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.LowLevelDescriptors
    )
    for name, seconds, repeats in [("3 s", 3, 5), ("5 min", 300, 2)]:
        audio = speech(seconds)
        yield Comparison(
            f"eGeMAPS at 25 Hz, {name}",
            best_time(partial(Egemaps().apply, audio)),
            "openSMILE",
            best_time(partial(smile, audio.values[:, 0], AUDIO_RATE), repeats, warm=False),
            "openSMILE computes only the descriptors, and no functionals",
        )
