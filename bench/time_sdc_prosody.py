"""SDC and prosody. No library has either, so the peers are built from librosa and Parselmouth."""

from collections.abc import Iterator
from functools import partial

import librosa
import numpy as np
import parselmouth
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal

from bench.harness import Comparison, best_time, speech
from emotrace.signal import AUDIO_RATE, Array, Signal
from emotrace.speech.crosstalk import Crosstalk
from emotrace.speech.prosody import Prosody
from emotrace.speech.sdc import Sdc
from emotrace.transform.fill import Fill


def _log_mel(samples: Array) -> Array:
    framing = {"n_fft": 512, "win_length": 320, "hop_length": 160, "window": "hamming"}
    return np.log(librosa.feature.melspectrogram(y=samples, sr=16000, n_mels=40, **framing) + 1e-12)


def peer_sdc(samples: Array) -> Array:
    cepstra = librosa.feature.mfcc(S=_log_mel(samples), n_mfcc=7)
    cepstra = signal.lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.98], cepstra)
    cepstra = (cepstra - cepstra.mean(1, keepdims=True)) / cepstra.std(1, keepdims=True)
    padded = np.pad(cepstra, [(0, 0), (1, 19)], "edge")
    deltas, count = padded[:, 2:] - padded[:, :-2], cepstra.shape[1]
    return np.vstack([cepstra, *(deltas[:, at : at + count] for at in range(0, 21, 3))])


def peer_prosody(samples: Array) -> list[Array]:
    """Do a lighter job: intensity for loudness, MFCCs for the envelope, onsets for the rate."""
    sound = parselmouth.Sound(samples, AUDIO_RATE)
    hertz = sound.to_pitch_ac(0.01).selected_array["frequency"]
    mel = _log_mel(samples)
    onsets = ndimage.gaussian_filter1d(librosa.onset.onset_strength(S=mel), 1.6)
    tracks = [
        sound.to_intensity(time_step=0.01).values[0],
        *librosa.feature.mfcc(S=mel, n_mfcc=3),
        librosa.util.localmax(onsets).astype(float),
    ]
    means = [ndimage.uniform_filter1d(track, 300, origin=149)[::4] for track in tracks]
    octaves = np.log2(np.pad(np.where(hertz > 0, hertz, np.nan), (299, 0), constant_values=np.nan))
    ordered = np.sort(sliding_window_view(octaves, 300)[::4])
    voiced, ranks = np.isfinite(ordered).sum(axis=1, keepdims=True), np.arange(300)
    kept = np.ma.array(ordered, mask=(ranks < voiced // 20) | (ranks >= voiced - voiced // 20))
    return [*means, kept.ptp(axis=1), kept.std(axis=1)]


def prosody(audio: Signal) -> Signal:
    return Fill().apply(Prosody().apply(Crosstalk().apply(audio)))


def compare() -> Iterator[Comparison]:
    for name, seconds in [("3 s", 3), ("5 min", 300)]:
        audio = speech(seconds)
        samples = audio.values[:, 0]
        yield Comparison(
            f"SDC, {name}",
            best_time(partial(Sdc().apply, audio)),
            "librosa and SciPy",
            best_time(partial(peer_sdc, samples)),
        )
        yield Comparison(
            f"Prosody with crosstalk and fill, {name}",
            best_time(partial(prosody, audio)),
            "Parselmouth and librosa",
            best_time(partial(peer_prosody, samples), repeats=3),
            "the peer has no crosstalk mask, ear model or true envelope",
        )
