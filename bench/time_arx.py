"""ARX fits and searches on synthetic data of RECOLA's size, against scikit-learn's Lasso."""

import time
import tracemalloc
from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import Lasso

from bench.harness import Comparison, best_time
from emotrace.model.search import search
from emotrace.regress.arx import Arx
from emotrace.stage import Training
from tests import synthetic

PENALTY = 1e-3
PEER = "lagged matrix + scikit-learn Lasso"


def corpus(rows: int) -> Training:
    rng = np.random.default_rng(11)
    pairs = [synthetic.rated_features(rng, rows // 9, 88) for _ in range(9)]
    inputs = [synthetic.signal(features) for features, _ in pairs]
    return Training(inputs, [f"s{n}" for n in range(9)], [rating for _, rating in pairs])


def peer_fit(data: Training) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    features, ratings = np.vstack([s.values for s in data.inputs]), np.concatenate(data.ratings)
    mean, sd = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    parts = [
        synthetic.lagged_matrix(
            (signal.values - mean) / sd, (rating - ratings.mean()) / ratings.std(), 15, 15, 50
        )
        for signal, rating in zip(data.inputs, data.ratings, strict=True)
    ]
    x, y = (np.concatenate(side) for side in zip(*parts, strict=True))
    # The Gram matrix is scikit-learn's quickest way on these shapes.
    return x, y, Lasso(PENALTY / 2, fit_intercept=False, precompute=True).fit(x, y).coef_


def one_fit(data: Training) -> Comparison:
    stage = Arx(15, 15, delay=2.0, penalty=PENALTY)
    ours = best_time(lambda: stage.fit(data), 3)
    tracemalloc.start()
    weights = stage.fit(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    begin = time.perf_counter()
    x, y, theirs = peer_fit(data)
    peer = time.perf_counter() - begin
    objectives = [
        np.mean((y - x @ theta) ** 2) + PENALTY * np.abs(theta).sum()
        for theta in (np.concatenate([weights["x"].ravel(), weights["ar"]]), theirs)
    ]
    note = f"peak {peak / 1e6:.0f} MB; objective / peer's = {objectives[0] / objectives[1]:.7f}"
    rows = sum(map(len, data.inputs))
    return Comparison(f"L1 ARX fit, {rows:,} x 88, orders 15 and 15", ours, PEER, peer, note)


def compare() -> Iterator[Comparison]:
    yield one_fit(corpus(6750))
    data = corpus(67_500)
    yield (full := one_fit(data))
    grid = [
        Arx(ar_order, x_order, delay)
        for ar_order in (0, 1, 2, 3, 4, 5, 7, 9, 12, 15)
        for x_order in (1, 2, 4, 8, 15)
        for delay in np.arange(10) * 0.4
    ]
    ours = best_time(lambda: search(grid, data), 1, warm=False)
    job = "ARX search, 500 orders and delays, 4 folds each"
    yield Comparison(job, ours, "five Lasso fits of one point", 5 * full.peer)
