"""Nodes' outputs over a corpus, computed once: kept in memory, and on disk where they are dear."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version

import numpy as np
from cachetools import LRUCache

from emotrace import cache
from emotrace.corpus import Recording
from emotrace.errors import AbsentSensorError
from emotrace.io.digest import source_digest
from emotrace.io.sensors import on_one_clock, read_sensor
from emotrace.io.source import Source
from emotrace.runner.graph import Input, Node, Step, apply, digest
from emotrace.runner.live import run
from emotrace.runner.workers import Workers
from emotrace.signal import Layout, Signal, concatenate

_MEMORY_BYTES = 2 << 30
_CHUNK_ROWS = 4096
_RELEASE = version("emotrace")

Signals = list[Signal | None]
"""One per recording, None where its sensors are absent."""


@dataclass(frozen=True)
class _Job:
    """A chain of steps whose intermediate rows are never kept, and what it starts from."""

    key: str
    output: Node
    first: Input
    origin: Source | Signal

    def _chunks(self) -> Iterator[Signal]:
        if isinstance(self.origin, Source):
            for chunk in read_sensor(self.first.sensor, self.origin):
                yield self.first.select(chunk, self.origin.path)
        else:
            for start in range(0, max(len(self.origin), 1), _CHUNK_ROWS):
                rows = self.origin.values[start : start + _CHUNK_ROWS]
                yield replace(self.origin, values=rows, start=start)

    def compute(self) -> Signal | None:
        face = self.origin.face if isinstance(self.origin, Source) else None
        try:
            signal = concatenate(list(run(self.output, {self.first.sensor: self._chunks()}, face)))
        except AbsentSensorError:
            return None
        cache.save(self.key, signal)
        return signal


def _size(signal: Signal | None) -> int:
    return 1000 + (0 if signal is None or cache.is_mapped(signal) else signal.values.nbytes)


class Store:
    """Shared by every fold, target and search, so that none repeats another's work."""

    def __init__(self, recordings: Sequence[Recording], workers: Workers | None = None) -> None:
        self.workers = workers or Workers()
        self._sources = {found: on_one_clock(found.sources) for found in recordings}
        self._kept: LRUCache[tuple[str, Recording], Signal | None] = LRUCache(_MEMORY_BYTES, _size)
        self.reported: set[str] = set()
        """The channels that the user has been told have no evidence."""
        self._layouts: dict[tuple[str, Recording], Layout] = {}

    def __getstate__(self) -> dict[str, object]:
        """A worker's copy starts from the disk cache, and shares the memory with its fellows."""
        return vars(self) | {"_kept": LRUCache(_MEMORY_BYTES // 4, _size)}

    @cached_property
    def digest(self) -> str:
        """A hash of the files of subjects who have several recordings, which a stage may span."""
        counts = Counter(found.subject for found in self._sources)
        shared = ((r.subject, s) for r, s in self._sources.items() if counts[r.subject] > 1)
        return digest([(name, [*map(_fingerprint, files.values())]) for name, files in shared])

    def layout(self, node: Node, recordings: Sequence[Recording]) -> Layout:
        """Return a node's layout, as it is for the first recording that has its sensors."""
        if not isinstance(node, Input):
            return node.describe([self.layout(source, recordings) for source in node.inputs])
        if (node.key, recordings[0]) not in self._layouts:
            self._layouts[node.key, recordings[0]] = self._first_layout(node, recordings)
        return self._layouts[node.key, recordings[0]]

    def _first_layout(self, node: Input, recordings: Sequence[Recording]) -> Layout:
        absent = AbsentSensorError(f"No recording has {node.sensor}. Add it, or drop its channel.")
        for recording in recordings:
            if node.sensor not in recording.sources:
                continue
            try:
                if node.bulky:
                    return next(read_sensor(node.sensor, recording.sources[node.sensor])).layout
                if (table := self.signals(node, [recording])[0]) is not None:
                    return table.layout
            except AbsentSensorError as error:
                absent = error
        raise absent

    def signals(self, node: Node, recordings: Sequence[Recording]) -> Signals:
        """Return a node's output for each recording."""
        key = node.key
        found = {r: self._kept[key, r] for r in recordings if (key, r) in self._kept}
        if wanted := [recording for recording in recordings if recording not in found]:
            for recording, signal in zip(wanted, self._compute(node, wanted), strict=True):
                found[recording] = signal
                if _size(signal) < self._kept.maxsize:
                    self._kept[key, recording] = signal
        return [found[recording] for recording in recordings]

    def _compute(self, node: Node, recordings: Sequence[Recording]) -> Signals:
        if isinstance(node, Input) or (
            isinstance(node, Step) and (node.source.bulky or node.stage.slow)
        ):
            return self._extract(node, recordings)
        if isinstance(node, Step) and node.stage.spans_subject:
            return self._by_subject(node, recordings)
        inputs = [self.signals(source, recordings) for source in node.inputs]
        return [apply(node, signals) for signals in zip(*inputs, strict=True)]

    def _by_subject(self, step: Step, recordings: Sequence[Recording]) -> Signals:
        subjects = {recording.subject for recording in recordings}
        everyone = [found for found in self._sources if found.subject in subjects]
        theirs: dict[str, dict[Recording, Signal]] = defaultdict(dict)
        for recording, signal in zip(everyone, self.signals(step.source, everyone), strict=True):
            if signal is not None:
                theirs[recording.subject][recording] = signal
        outputs = {}
        for inputs in theirs.values():
            whole = step.stage.apply(concatenate(list(inputs.values())), step.weights)
            parts = np.split(whole.values, np.cumsum([len(signal) for signal in inputs.values()]))
            for (recording, signal), rows in zip(inputs.items(), parts, strict=False):
                outputs[recording] = step.stage.describe(signal.layout).signal(rows)
        return [outputs.get(recording) for recording in recordings]

    def _extract(self, node: Input | Step, recordings: Sequence[Recording]) -> Signals:
        """Stream through bulky steps, from a file or from the nearest output that is kept."""
        steps: list[Step] = []
        base: Node = node
        while isinstance(base, Step) and (base is node or base.bulky):
            steps.insert(0, base)
            base = base.source
        origins: Sequence[Source | Signal | None]
        if isinstance(base, Input) and (base is node or base.bulky):
            first, origins = base, [self._sources[r].get(base.sensor) for r in recordings]
        else:
            first, origins = Input("kept"), self.signals(base, recordings)
        output: Node = first
        for step in steps:
            output = Step(step.stage, output, step.weights)

        results: Signals = [None] * len(recordings)
        jobs = {}
        for position, origin in enumerate(origins):
            if origin is not None:
                key = digest(_RELEASE, output.key, _fingerprint(origin))
                results[position] = cache.load(key)
                if results[position] is None:
                    jobs[position] = _Job(key, output, first, origin)
        computed = self.workers.each(_Job.compute, list(jobs.values()), "Features")
        for (position, job), signal in zip(jobs.items(), computed, strict=True):
            large = signal is not None and signal.values.nbytes > cache.MAPPED_BYTES
            results[position] = (cache.load(job.key) if large else None) or signal
        if len(jobs) > 1:
            cache.trim()
        return results


def _fingerprint(origin: Source | Signal) -> object:
    if isinstance(origin, Source):
        return source_digest(origin), origin.channel, origin.offset, origin.face
    return cache.content_hash(origin)
