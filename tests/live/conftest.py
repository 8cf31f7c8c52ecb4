import pytest

import emotrace

RECIPE = """
rate = 10
[channels.voice]
input = "audio"
stages = [{ stage = "speech" }, { stage = "mfcc" }, { stage = "pool" }, { stage = "arx" }]
[channels.face]
input = "video"
stages = [{ stage = "face", patch = 0, rate = 5 }, { stage = "blendshapes" }, { stage = "arx" }]
[channels.skin]
input = "eda"
stages = [{ stage = "eda-split" }, { stage = "arx" }]
"""


@pytest.fixture(scope="session")
def synthetic(shared, tmp_path_factory):
    """A synthetic corpus's folder, with a model of voice, face and skin in `model`."""
    folder = tmp_path_factory.mktemp("live")
    sensors = "audio,video,eda"
    emotrace.simulate_corpus(folder, train=2, dev=0, test=0, seconds=20, sensors=sensors, fps=5)
    emotrace.fit(folder / "corpus.csv", emotrace.Recipe.parse(RECIPE)).save(folder / "model")
    return folder
