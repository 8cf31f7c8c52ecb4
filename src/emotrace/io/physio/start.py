"""Putting files that say when they started on one clock."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from emotrace.errors import InputError
from emotrace.io.physio.channels import TITLES
from emotrace.io.physio.reader import contents
from emotrace.io.source import Source

_FURTHEST = timedelta(days=1)


def start_time(sensor: str, source: Source) -> datetime | None:
    """Return when a file says that it started. It has a time zone only if the file gives one."""
    return contents(sensor, source).start


def _starts(sources: Mapping[str, Source]) -> dict[str, datetime]:
    sensors = [sensor for sensor in sources if sensor in TITLES]
    if len({sources[sensor].path for sensor in sensors}) < 2:
        return {}
    starts = {}
    for sensor in sensors:
        try:
            if start := start_time(sensor, sources[sensor]):
                starts[sensor] = start
        except InputError:
            continue  # reading the file reports this, and fails its recording alone
    return starts


def on_one_clock(sources: Mapping[str, Source]) -> Mapping[str, Source]:
    """Return a recording's sources with offsets that honour the files' own start times.

    Time 0 is the earliest start. Each later file is moved by its lag, on top of its own offset.
    Starts are compared only if all or none have a time zone, and they lie within a day.
    """
    starts = _starts(sources)
    if len(starts) < 2:
        return sources
    zoned = {start.tzinfo is not None for start in starts.values()}
    if len(zoned) > 1 or max(starts.values()) - min(starts.values()) > _FURTHEST:
        logging.getLogger(__name__).warning(
            "%s: these start times %s, so the files are taken to start together. "
            "If they did not, give '<sensor>.offset' in a manifest.",
            ", ".join(f"{sources[sensor].path} ({start})" for sensor, start in starts.items()),
            "cannot be compared without a time zone" if len(zoned) > 1 else "are days apart",
        )
        return sources
    lags = {name: (start - min(starts.values())).total_seconds() for name, start in starts.items()}
    return {
        name: replace(source, offset=source.offset + lags.get(name, 0.0))
        for name, source in sources.items()
    }
