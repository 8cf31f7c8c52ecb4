"""Reading sound as 16 kHz mono, against librosa.load."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import librosa
import numpy as np
import soxr

from bench.harness import DATA, Comparison, best_time, speech
from emotrace.io.audio import read_audio
from emotrace.io.source import Source
from emotrace.signal import AUDIO_RATE
from tests.media import write_audio

LONG = [
    (".wav", 16000, 1),
    (".wav", 44100, 2),
    (".flac", 48000, 1),
    (".mp3", 44100, 2),
    (".opus", 48000, 1),
]


def _compared(job: str, paths: list[Path]) -> Comparison:
    ours = best_time(lambda: [list(read_audio(Source(path))) for path in paths], 3)
    peer = best_time(lambda: [librosa.load(path, sr=AUDIO_RATE) for path in paths], 3)
    return Comparison(f"Read {job}", ours, "librosa.load", peer)


def compare() -> Iterator[Comparison]:
    samples = 0.8 * speech(120).values
    with tempfile.TemporaryDirectory() as folder:
        clip = write_audio(Path(folder, "clip.wav"), samples[: 3 * AUDIO_RATE])
        yield _compared("100 WAV clips of 3 s, 16 kHz", [clip] * 100)
        for corpus, kind in [("emodb", "FLAC"), ("crema-d", "Opus")]:
            yield _compared(f"100 {kind} clips", sorted((DATA / corpus / "audio").iterdir())[:100])
        for suffix, rate, channels in LONG:
            sound = soxr.resample(samples, AUDIO_RATE, rate) * np.linspace(1, 0.5, channels)
            path = write_audio(Path(folder, f"long{suffix}"), sound, rate)
            shape = f"{rate / 1000:g} kHz {'mono' if channels == 1 else 'stereo'}"
            yield _compared(f"2 min of {suffix[1:].upper()}, {shape}", [path])
