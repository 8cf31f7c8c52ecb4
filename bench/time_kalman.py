"""The Kalman filter and smoother beside statsmodels, on synthetic channels with gaps."""

from collections.abc import Iterator

import numpy as np

from bench.harness import Comparison, best_time
from emotrace.dsp.kalman import Filter, Rows, smooth
from tests.state_space import by_statsmodels, random_system, statsmodels_smoother


def _compare(rows: int) -> Iterator[Comparison]:
    rng = np.random.default_rng(0)
    system, z = random_system(rng, 10, 1), rng.standard_normal((rows, 10))
    z[np.repeat(rng.random((rows // 25, 10)) < 0.2, 25, axis=0)] = np.nan
    given = Rows.steady(z, system)
    peer = statsmodels_smoother(system, given)
    peer.set_smoother_output(0, smoother_state=True, smoother_state_cov=True)
    jobs = [
        ("filter", lambda: Filter(system).push(given), peer.filter),
        ("smoother", lambda: smooth(system, given), peer.smooth),
    ]
    for (name, ours, theirs), expected in zip(jobs, by_statsmodels(system, given), strict=True):
        note = f"largest difference {np.abs(ours() - expected).max():.0e}"
        job = f"Kalman {name}, {rows:,} rows of 10 channels"
        yield Comparison(job, best_time(ours), "statsmodels", best_time(theirs), note)


def compare() -> Iterator[Comparison]:
    for rows in (75, 7_500, 75_000):
        yield from _compare(rows)
