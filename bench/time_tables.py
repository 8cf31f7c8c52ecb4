"""Reading feature tables: many tiny ones, and one the size of RECOLA's training set."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from bench.harness import Comparison, best_time
from emotrace.io.series import read_series
from emotrace.io.source import Source


def _compared(job: str, path: Path, shape: tuple[int, int], count: int) -> Comparison:
    values = np.random.default_rng(0).normal(size=shape)
    header = ",".join(["time", *(f"feature{place}" for place in range(shape[1]))])
    table = np.column_stack([np.arange(shape[0]) / 25, values])
    np.savetxt(path, table, "%.6f", ",", header=header, comments="")
    return Comparison(
        job,
        best_time(lambda: [read_series(Source(path)) for _ in range(count)], repeats=3),
        "pandas",
        best_time(
            lambda: [
                pd.read_csv(path, index_col="time").to_numpy(np.float32) for _ in range(count)
            ],
            repeats=3,
        ),
        "synthetic; pandas only parses, without checks or a time grid",
    )


def compare() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        yield _compared("Read 1,000 tables of 30 x 5", path, (30, 5), 1000)
        yield _compared("Read a table of 67,500 x 88", path, (67_500, 88), 1)
