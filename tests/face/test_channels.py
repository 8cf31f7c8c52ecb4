"""The video channels through the public functions."""

import pytest

import emotrace
from bench.score_face import CHANNELS, write_recipe
from bench.stitched_faces import scene, write_corpus, write_video
from emotrace.face.follow import Follower
from tests.face.scenes import head

pytestmark = pytest.mark.usefixtures("shared")


@pytest.mark.parametrize(
    ("name", "width"),
    [
        ("blendshapes", 52),
        ("face-geometry", 316),
        ("landmarks", 192),
        ("face-mesh", 192 + 3 * 478),
        ("lgbp-top", 1024),
    ],
)
def test_tables_have_gaps_where_the_chosen_face_is_absent(tmp_path, name, width):
    stays, leaves = (head("001", 180), 0, 0), (head("004"), 250, 0)
    path = write_video(tmp_path / "two.mp4", [scene(stays, leaves)] * 2 + [scene(stays)] * 2)
    table = emotrace.features(name, path, face=2)
    assert table.shape == (4, 1 + width)
    assert table.iloc[:, 1:].notna().sum(axis=1).tolist() == [width, width, 0, 0]


def test_all_channels_share_one_tracking_and_follow_a_stitched_smile(tmp_path, monkeypatch):
    frames, find = [], Follower.find
    monkeypatch.setattr(Follower, "find", lambda *given: frames.append(1) or find(*given))
    corpus = write_corpus(tmp_path, 6, seconds=4, rate=3, folds=2)
    scores = emotrace.evaluate(corpus, write_recipe(tmp_path, CHANNELS, rate=3))
    assert 0 < len(frames) <= 6 * 4 * 3
    assert scores["valence"]["ccc"] > 0.6
