import numpy as np
import pytest
from sklearn.linear_model import LassoLars, lars_path

from emotrace.dsp.dictionary import unit_rows
from emotrace.dsp.lars import Lasso


def encode(frames, atoms, penalty):
    return Lasso(atoms, penalty).encode(frames).dense(len(atoms))


def assert_optimal(frames, atoms, penalty):
    """Check the Karush-Kuhn-Tucker conditions, which only a minimum meets."""
    codes = encode(frames, atoms, penalty).astype(np.float64)
    correlations = (frames - codes @ atoms) @ atoms.T
    assert np.abs(correlations).max() <= penalty + 2e-5
    active = codes != 0
    np.testing.assert_allclose(correlations[active], penalty * np.sign(codes[active]), atol=2e-5)
    assert active.sum(axis=1).max() <= frames.shape[1]


def test_orthogonal_atoms_give_a_soft_threshold():
    frames = np.float32([[0.8, -0.5, 0.1], [0.5, 0.5, -0.5], [0, 0, 0], [0.2, 0, -0.1]])
    expected = [[0.6, -0.3, 0], [0.3, 0.3, -0.3], [0, 0, 0], [0, 0, 0]]
    np.testing.assert_allclose(encode(frames, np.eye(3, dtype="f4"), 0.2), expected, atol=1e-6)


@pytest.mark.parametrize(("width", "size", "penalty"), [(40, 128, 0.1), (7, 256, 0.2)])
def test_codes_are_scikit_learns_also_where_atoms_leave(width, size, penalty):
    rng = np.random.default_rng(0)
    atoms, frames = (unit_rows(rng.standard_normal((n, width)) + 0.5) for n in (size, 100))
    design, left = atoms.T.astype(np.float64), 0
    oracle = LassoLars(penalty / width, fit_intercept=False)
    for frame, code in zip(frames.astype(np.float64), encode(frames, atoms, penalty), strict=True):
        np.testing.assert_allclose(code, oracle.fit(design, frame).coef_, atol=2e-4)
        path = lars_path(design, frame, alpha_min=penalty / width, method="lasso")[2]
        left += ((path != 0).any(axis=1) & (path[:, -1] == 0)).any()
    assert left >= 10


@pytest.mark.parametrize("seed", range(40))
def test_codes_are_optimal_for_any_shape(seed):
    rng = np.random.default_rng(seed)
    width, size = rng.choice([1, 2, 3, 7, 21, 56]), rng.choice([1, 5, 33, 300])
    atoms = unit_rows(rng.standard_normal((size, width)) + rng.choice([0, 1, 5]))
    atoms *= rng.uniform(rng.choice([0.5, 1]), 1, (size, 1)).astype(np.float32)
    frames = unit_rows(rng.standard_normal((201, width)) + rng.choice([0, 1]))
    assert_optimal(frames, atoms, rng.choice([0.01, 0.05, 0.2, 0.6]))


@pytest.mark.parametrize("distance", [0, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 1e-2])
@pytest.mark.parametrize("width", [3, 7, 40])
@pytest.mark.parametrize("penalty", [0.01, 0.2])
def test_duplicate_and_nearly_collinear_atoms(width, distance, penalty):
    rng = np.random.default_rng(width)
    base = unit_rows(rng.standard_normal((30, width)))
    copies = np.vstack([base, base, -base, base + np.roll(base, 1, axis=0)])
    atoms = unit_rows(copies + distance * rng.standard_normal(copies.shape))
    atoms[-1] = 0
    frames = np.vstack([unit_rows(rng.standard_normal((300, width))), atoms])
    assert_optimal(frames, atoms, penalty)


@pytest.mark.parametrize("width", [3, 6, 12])
@pytest.mark.parametrize("penalty", [0.01, 0.2])
def test_exact_ties(width, penalty):
    rng = np.random.default_rng(width)
    atoms, frames = (unit_rows(rng.integers(-1, 2, (n, width)).astype(float)) for n in (200, 500))
    assert_optimal(frames, atoms, penalty)
