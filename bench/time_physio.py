"""Heartbeats beside SleepECG, and the five AVEC feature sets beside NeuroKit2."""

import warnings
from collections.abc import Iterator
from fractions import Fraction

import neurokit2
import numpy as np
import sleepecg
from scipy.signal import resample_poly

from bench.harness import Comparison, best_time
from bench.heartbeats import beat_times, read
from emotrace.recipe.feature_sets import FeatureSet
from emotrace.signal import Signal

RATE = 250
"""RECOLA's."""


def _stitched(sensor: str, minutes: int) -> Signal:
    """Return CASE recordings end to end, resampled."""
    parts = [read(sensor, f"case/raw/sub_{person}.csv").values for person in (1, 2)]
    values = resample_poly(np.concatenate(parts), RATE, 100, padtype="line")[: minutes * 60 * RATE]
    return Signal(values.astype(np.float32), Fraction(RATE), (sensor,))


def _beats(ecg: Signal, job: str) -> Comparison:
    samples = ecg.values[:, 0].astype(float)
    return Comparison(
        f"Heartbeats, {job} of ECG at 360 Hz",
        best_time(lambda: beat_times(ecg), 10),
        "SleepECG",
        best_time(lambda: sleepecg.detect_heartbeats(samples, 360), 10),
    )


def _feature_sets(minutes: int) -> Comparison:
    raw = {sensor: _stitched(sensor, minutes) for sensor in ("ecg", "eda")}
    sets = [FeatureSet.named(name) for name in ("ecg", "hrhrv", "eda", "scl", "scr")]

    def ours() -> None:
        for features in sets:
            features.stages[0].apply(raw[features.sensors[0]])

    def theirs() -> None:
        with warnings.catch_warnings(action="ignore"):
            neurokit2.ecg_process(raw["ecg"].values[:, 0].astype(float), RATE)
            neurokit2.eda_process(raw["eda"].values[:, 0].astype(float), RATE)

    return Comparison(
        f"Five feature sets at 25 Hz, {minutes} min of ECG and EDA at {RATE} Hz",
        best_time(ours),
        "NeuroKit2",
        best_time(theirs, 1, warm=minutes == 1),
        "`ecg_process` and `eda_process`",
    )


def compare() -> Iterator[Comparison]:
    ecg = read("ecg", "mitdb/105.hea", "1")
    yield _beats(ecg.layout.signal(ecg.values[: 60 * 360]), "1 min")
    yield _beats(ecg, "30 min")
    yield _feature_sets(1)
    yield _feature_sets(30)
