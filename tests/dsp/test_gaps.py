import numpy as np
import pytest
from scipy import ndimage

from emotrace.dsp.gaps import filter_within


@pytest.mark.parametrize("past", [0, 2, 6])
def test_each_stretch_is_filtered_alone_with_its_edges_repeated(past):
    rng = np.random.default_rng(past)
    rows, taps = rng.standard_normal((200, 3), np.float32), rng.standard_normal((2, 7))
    rows[rng.random(200) < 0.15] = np.nan
    expected = np.full((200, 6), np.nan)
    for (stretch,) in ndimage.find_objects(ndimage.label(np.isfinite(rows[:, 0]))[0]):
        expected[stretch] = np.hstack(
            [
                ndimage.correlate1d(rows[stretch], t, 0, mode="nearest", origin=past - 3)
                for t in taps
            ]
        )
    np.testing.assert_allclose(filter_within(taps, past).feed(rows, last=True), expected, atol=1e-5)
