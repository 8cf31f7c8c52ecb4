"""The default model on speech, file to trace and live, against openSMILE's descriptor pass."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import opensmile

import emotrace
from bench.harness import Comparison, best_time, speech
from emotrace.signal import AUDIO_RATE
from scripts.stitch import write_wav

_HOUR, _PEER_SECONDS, _PUSH = 3600, 300, AUDIO_RATE // 50
_COMMAND = """
import sys, emotrace
emotrace.load().predict(sys.argv[1])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def _push_times(model: emotrace.Model, sound: np.ndarray) -> list[float]:
    live, times = model.stream(audio=AUDIO_RATE), []
    for first in range(0, len(sound), _PUSH):
        begin = time.perf_counter()
        live.push(audio=sound[first : first + _PUSH])
        times.append(time.perf_counter() - begin)
    return times


def compare() -> Iterator[Comparison]:
    smile = opensmile.Smile(
        opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.LowLevelDescriptors
    )
    model, sound = emotrace.load(), speech(_PEER_SECONDS).values[:, 0]
    peer = best_time(lambda: smile(sound, AUDIO_RATE), 2, warm=False) * _HOUR / _PEER_SECONDS
    with TemporaryDirectory() as folder:
        write_wav(path := Path(folder) / "hour.wav", np.resize(sound, _HOUR * AUDIO_RATE))
        ours = best_time(lambda: model.predict(path), 2)
        begin = time.perf_counter()
        kilobytes = int(subprocess.check_output([sys.executable, "-c", _COMMAND, path]))
        fresh = time.perf_counter() - begin
    push = np.percentile(_push_times(model, sound[: 60 * AUDIO_RATE]), 99)
    yield Comparison(
        "`default`, an hour of stitched speech, file to trace",
        ours,
        "openSMILE",
        peer,
        f"openSMILE's descriptors alone, scaled from 5 min. A new process takes {fresh:.1f} s and "
        f"{kilobytes / 1000:.0f} MB. A live 20 ms push takes {push * 1000:.2f} ms at the 99th "
        "percentile",
    )
