"""Reading a recording's ratings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from emotrace.corpus.entry import Entry, noting
from emotrace.corpus.gold import Gold, gold_standard
from emotrace.corpus.recording import Recording
from emotrace.errors import InputError
from emotrace.io.columns import Table
from emotrace.io.grid import on_grid
from emotrace.io.series import as_signal, read_timed, value_columns
from emotrace.io.source import Source
from emotrace.signal import Signal, missing

_DIMENSIONS = ("arousal", "valence", "liking", "dominance")
_NOT_RATINGS = ("video", "b", "button", "buttons")
"""CASE's clip number, and the joystick button of CARMA and DARMA."""

Trace = tuple[Source, Signal]


def _rating_columns(table: Table, source: Source) -> list[str]:
    names = [name for name in value_columns(table) if name.lower() not in _NOT_RATINGS]
    return [table.pick(source.channel, names)] if source.channel else names


def _by_target(source: Source) -> Iterator[tuple[str, Signal]]:
    """Yield each column of a table that has one per target."""
    table = read_timed(source)
    names = _rating_columns(table, source)
    if not table.headed and len(names) != 3:
        raise InputError(f"{source.path}: there is no header. Add one: time, then each target.")
    signal = as_signal(table, source, names)
    targets = [name.lower() for name in names] if table.headed else _DIMENSIONS  # as SEWA has it
    for place, target in enumerate(targets[: len(names)]):
        yield target, Signal(signal.values[:, [place]], signal.rate, (target,))


def _by_rater(source: Source, target: str) -> Signal:
    """Return the columns that rate one target. A column named after another is not a rater."""
    table = read_timed(source)
    names = _rating_columns(table, source)
    if not source.channel:
        others = [word for word in _DIMENSIONS if word != target]
        if any(word in name.lower() for word in others for name in names):
            names = [name for name in names if target in name.lower()]
    if not names:
        raise InputError(
            f"{source.path}: no column rates {target} (the columns are {', '.join(table.names)}). "
            "Give another file, or pick a column as FILE:COLUMN."
        )
    return as_signal(table, source, names)


def _joined(traces: Sequence[Trace]) -> Signal:
    """Return all raters side by side, at the fastest one's rate and as long as the longest."""
    if len(traces) == 1:
        return traces[0][1]
    rate = max(signal.rate for _, signal in traces)
    parts, names = [], []
    for source, signal in traces:
        if signal.rate != rate:
            signal = on_grid(Source(source.path), signal.times, signal.values, signal.columns, rate)
        parts.append(signal.values)
        alone = len(signal.columns) == 1
        names += [source.path.stem + ("" if alone else f":{name}") for name in signal.columns]
    if len(set(names)) < len(names):
        names = [f"{place}:{name}" for place, name in enumerate(names, 1)]
    rows = max(map(len, parts))
    padded = [np.vstack([part, missing(rows - len(part), part.shape[1:])]) for part in parts]
    return Signal(np.hstack(padded), rate, tuple(names))


def _raters(traces: Sequence[Trace], target: str) -> Signal:
    signal = _joined(traces)
    rated = ~np.isnan(signal.values).all(axis=0)
    if not rated.any():
        raise InputError(
            f"{traces[0][0].path}: every {target} rating is missing. "
            "For a recording without ratings, leave the manifest's cell empty."
        )
    names = tuple(name for name, kept in zip(signal.columns, rated, strict=True) if kept)
    return Signal(np.ascontiguousarray(signal.values[:, rated]), signal.rate, names)


def with_ratings(entry: Entry, gold: Gold | None, problems: list[str]) -> Recording:
    """Return the recording with every rating that can be read."""
    if not (entry.tables or entry.raters or entry.shipped):
        return entry.recording
    traces: dict[str, list[Trace]] = {}
    for source in entry.tables:
        with noting(problems):
            for target, signal in _by_target(source):
                if not np.isnan(signal.values).all():
                    traces.setdefault(target, []).append((source, signal))
    twice = [target for target in traces if target in {*entry.raters, *entry.recording.ratings}]
    if twice:
        problems.append(
            f"{entry.tables[0].path}: {twice[0]} is rated here and in the manifest's own column "
            f"for '{entry.recording.name}'. Keep one of the two."
        )
    for target, sources in entry.raters.items():
        for source in sources:
            with noting(problems):
                trace = (source, _by_rater(source, target))
                traces.setdefault(target, []).append(trace)
    ratings, raters = dict(entry.recording.ratings), {}
    for target, found in traces.items():
        with noting(problems):
            signal = _raters(found, target)
            ratings[target] = gold_standard(signal, target, gold or "mean")
            if len(signal.columns) > 1:
                raters[target] = signal
    for target, source in entry.shipped.items():
        if gold is None or target not in ratings:
            with noting(problems):
                shipped = _raters([(source, _by_rater(source, target))], target)
                ratings[target] = gold_standard(shipped, target, "mean")
    return replace(entry.recording, ratings=ratings, raters=raters)
