import itertools

import numpy as np
import pytest

from emotrace.dsp.viterbi import best_path

JUMP, SWITCH = 0.7, 0.3


def candidates(seed, rows):
    """Gain, position and the state's own number. The first state has no position."""
    rng = np.random.default_rng(seed)
    table = rng.random((rows, 3, 3), np.float32)
    table[:, 0, 1], table[:, :, 2] = np.nan, np.arange(3)
    table[rng.random(rows) < 0.3, 2] = np.nan
    return table


def exhaustive(table):
    def worth(path):
        gains, positions, _ = table[np.arange(len(table)), path].T
        switches = np.count_nonzero(np.diff(np.isnan(positions)))
        total = gains.sum() - JUMP * np.nansum(np.abs(np.diff(positions))) - SWITCH * switches
        return -np.inf if np.isnan(total) else total

    return max(itertools.product(range(3), repeat=len(table)), key=worth)


def search(table, lag):
    return best_path(3, 3, JUMP, SWITCH, lag).feed(table, last=True)[:, 1]


@pytest.mark.parametrize("lag", [0, 2, 10])
@pytest.mark.parametrize("seed", range(4))
def test_each_row_is_on_the_path_that_is_best_a_lag_later(seed, lag):
    table = candidates(seed, 6)
    expected = [exhaustive(table[: row + lag + 1])[row] for row in range(6)]
    assert search(table, lag).tolist() == expected


@pytest.mark.parametrize("seed", range(4))
def test_no_path_crosses_a_gap(seed):
    table = candidates(seed, 9)
    table[4] = np.nan
    expected = [*exhaustive(table[:4]), np.nan, *exhaustive(table[5:])]
    np.testing.assert_array_equal(search(table, 10), expected)
