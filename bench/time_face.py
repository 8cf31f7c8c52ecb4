"""Video to landmarks and scores, against dlib's detector and 68 points on every frame."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from bench.harness import Comparison, best_time
from bench.score_face import VIDEO, tracked
from emotrace.face.finders import dlib_models
from emotrace.io.source import Source
from emotrace.io.video import read_video

_PEER_FRAMES = 20


def _ours_per_frame(path: Path, loops: int) -> float:
    counts = []

    def work() -> None:
        chunks = chain.from_iterable(read_video(Source(path)) for _ in range(loops))
        counts.append(sum(map(len, tracked(chunks))))

    return best_time(work, 2, warm=False) / counts[0]


def _dlib_per_frame(path: Path) -> float:
    detector, predictor = dlib_models()
    chunks = (chunk.values for chunk in read_video(Source(path)))
    decoded = list(islice(chain.from_iterable(chunks), _PEER_FRAMES))

    def work() -> None:
        for frame in decoded:
            for box in detector(frame, 0):
                predictor(frame, box)

    return best_time(work, 2, warm=False) / _PEER_FRAMES


def compare() -> Iterator[Comparison]:
    _ours_per_frame(VIDEO / "1001_DFA_HAP_XX.flv", 1)  # loads the networks
    note = "per frame; decoding and scores count for emotrace only"
    for size, name, loops in [("360p", "portrait-360p", 1), ("720p", "address-720p", 3)]:
        path = VIDEO / f"{name}.mp4"
        ours, peer = _ours_per_frame(path, loops), _dlib_per_frame(path)
        yield Comparison(f"Face tracking, {size}", ours, "dlib", peer, note)
