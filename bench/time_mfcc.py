"""MFCC with deltas against librosa, and sliding statistics against pandas."""

from collections.abc import Iterator
from functools import partial

import librosa
import numpy as np
import pandas as pd

from bench.harness import Comparison, best_time, speech
from emotrace.signal import Signal
from emotrace.speech.mfcc import Mfcc
from emotrace.transform.pool import Pool


def peer_mfcc(audio: Signal) -> np.ndarray:
    cepstra = librosa.feature.mfcc(
        y=audio.values[:, 0],
        sr=16000,
        n_mfcc=20,
        n_fft=512,
        win_length=320,
        hop_length=160,
        window="hamming",
        n_mels=40,
    )
    return np.vstack([cepstra, librosa.feature.delta(cepstra, width=5)])


def peer_pool(features: Signal, window: int) -> list[pd.DataFrame]:
    rolling = pd.DataFrame(features.values).rolling(100 * window, min_periods=1, step=4)
    return [rolling.mean(), rolling.std(ddof=0), rolling.max()]


def compare() -> Iterator[Comparison]:
    for label, audio in [("3 s", speech(3)), ("5 min", speech(300))]:
        ours, peer = best_time(partial(Mfcc().apply, audio)), best_time(partial(peer_mfcc, audio))
        yield Comparison(f"MFCC with deltas, {label}", ours, "librosa", peer)
    features = Mfcc().apply(speech(300))
    for window in (1, 60):
        ours = best_time(partial(Pool(window, ("mean", "sd", "max")).apply, features))
        peer = best_time(partial(peer_pool, features, window))
        yield Comparison(f"Mean, sd and max over {window} s, 5 min", ours, "pandas", peer)
