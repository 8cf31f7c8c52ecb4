import math

import numpy as np
import pytest
from scipy import stats

from emotrace.metrics.bootstrap import interval, resampled_ccc
from emotrace.metrics.scores import ccc, ccc_with_gaps, coverage_90, pcc, rmse


def test_known_answers_use_population_variances():
    estimate, rating = np.array([2.5, 0, 2, 8, np.nan]), np.array([3, -0.5, 2, 7, 1])
    assert ccc(estimate, rating) == pytest.approx(2 * 7.890625 / (8.796875 + 7.296875 + 0.0625))
    assert rmse(estimate, rating) == pytest.approx(math.sqrt(1.5 / 4))


@pytest.mark.parametrize("seed", range(10))
def test_properties(seed):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(200)
    y = rng.normal() * x + rng.normal(rng.normal(), 1, 200)
    assert pcc(x, y) == pytest.approx(stats.pearsonr(x, y).statistic)
    assert abs(ccc(x, y)) <= abs(pcc(x, y))
    assert ccc(x, y) == pytest.approx(ccc(3 * y + 100, 3 * x + 100))
    unrelated = np.mean(np.subtract.outer(x, y) ** 2)  # Lin's own definition
    assert ccc(x, y) == pytest.approx(1 - rmse(x, y) ** 2 / unrelated)


def test_undefined_scores_are_nan_and_not_zero():
    constant, moving = np.full(7, 0.1), np.arange(7.0)
    assert math.isnan(ccc(moving, constant))
    assert math.isnan(pcc(constant, moving))
    assert math.isnan(rmse(np.full(7, np.nan), moving))
    assert ccc(constant, moving) == 0
    assert ccc_with_gaps(moving, constant) == -math.inf


def test_leaving_rows_out_does_not_pay():
    rating = np.arange(10.0)
    assert ccc_with_gaps(np.where(rating < 5, rating, np.nan), rating) < 0.7


def test_a_true_sd_covers_nine_in_ten():
    rng = np.random.default_rng(0)
    sd = rng.uniform(0.5, 2, 20_000)
    assert coverage_90(np.zeros(len(sd)), sd, rng.normal(0, sd)) == pytest.approx(0.9, abs=0.01)


def test_bootstrap_resamples_whole_subjects():
    rng = np.random.default_rng(1)
    ratings = list(rng.standard_normal((20, 300)))
    estimates = [rating + rng.normal() for rating in ratings]

    def joined(picks):
        return ccc(*(np.concatenate([side[n] for n in picks]) for side in (estimates, ratings)))

    plain = [joined(rng.integers(0, 20, 20)) for _ in range(1500)]
    found = interval(resampled_ccc(estimates, ratings, [f"s{n}" for n in range(20)]))
    np.testing.assert_allclose(found, np.quantile(plain, [0.025, 0.975]), atol=0.02)
    assert interval(resampled_ccc(estimates, ratings, ["one"] * 20)) is None
