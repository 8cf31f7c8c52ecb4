"""The papers' recipes from end to end, on a tiny synthetic corpus in the challenge's layout."""

import re
import shutil
from dataclasses import replace

import pytest

import emotrace
from emotrace import Corpus, Recipe
from emotrace.cli.score_tables import print_scores

CHANNELS = {"egemaps", "mfcc", "sdc", "prosody", "cnn-rnn", "hrhrv-lstm", "eda-lstm"}
CHANNELS |= {"appearance", "geometry", "geometry-codes", "ecg-svr", "scl", "scr"}


def shortened(name):
    """The same chains of stages, with little training, at 2 rows a second."""
    text = Recipe.read(name).text.replace("rate = 25", 'rate = 2\ntargets = ["arousal"]')
    for old, new in [
        (r"atoms = \d+", "atoms = 16, batches = 2"),
        ("every = 10", "every = 1"),
        ('"lstm"', '"lstm", epochs = 1, patience = 0'),
        ('"cnn-rnn",', '"cnn-rnn", epochs = 1, rnn_epochs = 1, patience = 0,'),
    ]:
        text = re.sub(old, new, text)
    return Recipe.parse(text, name)


@pytest.fixture(scope="module")
def folder(shared, tmp_path_factory):
    size = {"train": 2, "dev": 2, "test": 1, "seconds": 30, "fps": 2}
    return emotrace.simulate_corpus(tmp_path_factory.mktemp("avec"), layout="avec2016", **size)


@pytest.mark.xdist_group("papers")
def test_brady2016_runs_from_raw_files_through_every_channel(folder, capsys, monkeypatch):
    corpus = replace(Corpus.read(folder), dataset="RECOLA")
    scores = emotrace.evaluate(corpus, shortened("brady2016"), protocol="tune-on-dev")
    assert scores["arousal"]["channels"].keys() == CHANNELS
    assert scores.traces["test_1"].to_pandas().notna().any().sum() == 4 + len(CHANNELS)
    monkeypatch.setenv("COLUMNS", "120")
    print_scores(scores)
    text = capsys.readouterr().out
    assert all(f"Table {number}" in text for number in (2, 3, 4, 5))
    assert re.search(r"mfcc .*\n +published: tuned on dev +0\.846", text)
    assert "Optimistic" in text


@pytest.mark.xdist_group("papers")
def test_ready_made_features_stand_in_for_recordings(folder, tmp_path):
    shutil.copytree(folder / "ratings_gold_standard", tmp_path / "ratings_gold_standard")
    for sound in (folder / "recordings_audio").glob("*.wav"):
        place = tmp_path / "features_audio" / "arousal"
        place.mkdir(parents=True, exist_ok=True)
        emotrace.features("egemaps", sound).to_csv(place / f"{sound.stem}.csv", index=False)
    for name in ("brady2016", "avec2016"):
        found = emotrace.evaluate(tmp_path, shortened(name))["arousal"]
        assert [*found["channels"]] == ["egemaps"]
        assert found["published"]
