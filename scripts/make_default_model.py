"""Rebuild the embedded model: `python -m scripts.make_default_model CREMA_D_MANIFEST`."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

import emotrace
from emotrace.model.fitting import fingerprints
from emotrace.model.model import PRETRAINED
from scripts.stitch import stitch

clips = emotrace.Corpus.read(sys.argv[1])
with TemporaryDirectory() as folder:
    model = emotrace.fit(stitch(clips, Path(folder)), Path(__file__).with_name("default.toml"))
# The clips are what must not be scored. Subject names such as 1001 recur in other corpora.
marks = (fingerprints(clip).items() for clip in clips.recordings)
files = frozenset(mark for found in marks for mark, what in found if what.startswith("the file"))
emotrace.Model(model.outputs, replace(model.provenance, trained_on=files)).save(
    PRETRAINED / "default"
)
