"""Choosing a channel, units, and tables as users save them."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from emotrace.errors import InputError
from emotrace.io.physio import start_time
from emotrace.io.source import Source
from tests.physio.bodies import read


@pytest.fixture
def table(tmp_path):
    """Write 100 Hz columns that hold 1, 2, 3 and so on."""

    def write(*names, name="body.csv"):
        cells = "".join(f",{place + 1}" for place in range(len(names)))
        rows = "".join(f"{row / 100}{cells}\n" for row in range(50))
        (tmp_path / name).write_text(f"time,{','.join(names)}\n{rows}")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("sensor", "names", "place"),
    [
        ("ecg", ["EDA", "ECG"], 2),
        ("eda", ["ECG", "SCR", "SCL", "EDA", "HR"], 4),
        ("ecg", ["ECG_Rate", "ECG_Raw"], 2),
        ("ecg", ["resp", "MLII", "V5 (mV)"], 2),
        ("eda", ["temp", "A3 (µS)"], 2),
        ("ppg", ["gsr", "Pleth", "pulse rate"], 2),
        ("ecg", ["value"], 1),
    ],
)
def test_a_channel_is_found_by_name_or_unit(table, sensor, names, place):
    assert read(sensor, table(*names)).values[0, 0] == place


def test_where_several_fit_the_user_chooses(table):
    path = table("EDA left", "resp", "EDA right")
    with pytest.raises(InputError, match=r"1 'EDA left', 3 'EDA right'.*FILE:CHANNEL"):
        read("eda", path)
    for choice in ("EDA right", "eda RIGHT", "3"):
        assert read("eda", f"{path}:{choice}").values[0, 0] == 3
    with pytest.raises(InputError, match=r"no channel '4'.*EDA left, resp, EDA right"):
        read("eda", f"{path}:4")


def test_a_nameless_column_is_not_taken_against_its_file_name(table):
    with pytest.raises(InputError, match="says ECG"):
        read("ecg", table("value", name="gsr.csv"))


@pytest.mark.parametrize(
    ("name", "microsiemens"),
    [
        ("EDA (uS)", 1),
        ("Eda (U S)", 1),
        ("gsr_s01", 1),
        ("eda_nS", 1e-3),
        ("EDA [S]", 1e6),
        ("GSR (kOhm)", 1e3),
    ],
)
def test_conductance_comes_in_microsiemens(table, name, microsiemens):
    assert read("eda", table(name)).values[0, 0] == pytest.approx(microsiemens)


@pytest.mark.parametrize(
    ("form", "day", "dated"),
    [
        ("%Y-%m-%dT%H:%M:%S.%f", 4, True),
        ("%Y/%m/%d %H:%M:%S.%f", 4, True),
        ("%d.%m.%Y %H:%M:%S.%f", 14, True),
        ("%m/%d/%Y %H:%M:%S.%f", 14, True),
        ("%d %b %Y %H:%M:%S.%f", 4, True),
        ("%d/%m/%Y %H:%M:%S.%f", 4, False),
    ],
)
def test_dates_give_the_rate_and_a_start_unless_ambiguous(tmp_path, form, day, dated):
    start, path = datetime(2024, 3, day, 10), tmp_path / "dated.csv"
    stamps = pd.date_range(start, periods=20, freq="250ms").strftime(form)
    pd.DataFrame({"timestamp": stamps, "gsr": range(20)}).to_csv(path, index=False)
    signal = read("eda", path)
    assert (signal.rate, signal.values[:, 0].tolist()) == (4, list(range(20)))
    assert start_time("eda", Source(path)) == (start if dated else None)


@pytest.mark.parametrize(
    "text",
    [
        "time;EDA\r\n0;1,5\r\n0,25;2,5\r\n0,5;3,5\r\n",
        "Study 7\n\nTime (ms),GSR\n0,1.5\n250,2.5\n500,3.5\n",
        "daqtime,gsr\n-,-\n0,1.5\n250,2.5\n500,3.5\n",
        "Timestamp\tGSR\nms\tuS\n1600000000000\t1.5\n1600000000250\t2.5\n1600000000500\t3.5\n",
        "1600000000.000000\n4.000000\n1.5\n2.5\n3.5\n",
        "1.6E+09\n4\n1.5\n2.5\n3.5\n",
    ],
)
def test_one_recording_however_it_is_saved(tmp_path, text):
    (tmp_path / "skin.csv").write_text(text)
    signal = read("eda", tmp_path / "skin.csv")
    assert (signal.rate, signal.values[:, 0].tolist()) == (4, [1.5, 2.5, 3.5])


def test_dropped_samples_stay_a_gap(tmp_path):
    times = np.r_[0:40, 80:120] / 4
    pd.DataFrame({"time": times, "eda": 2.0}).to_csv(tmp_path / "gap.csv", index=False)
    absent = np.isnan(read("eda", tmp_path / "gap.csv").values[:, 0])
    assert np.flatnonzero(absent).tolist() == list(range(40, 80))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ecg\n1\n2\n3\n", "rate is unknown"),
        ("time,ecg\n0,1\n4,2\n8,3\n", "milliseconds or seconds"),
        ("time,ecg\n0,71\n1,72\n2,73\n", "needs 50 or more"),
        ("time,ecg\n2024-03-14 10:00:00,1\nlater,2\n", "line 3"),
    ],
)
def test_a_doubtful_clock_is_refused(tmp_path, text, message):
    (tmp_path / "heart.csv").write_text(text)
    with pytest.raises(InputError, match=rf"heart\.csv.*{message}"):
        read("ecg", tmp_path / "heart.csv")
