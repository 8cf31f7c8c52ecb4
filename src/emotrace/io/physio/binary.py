"""EDF, BDF, WFDB, BIOPAC and XDF files, each through its own library."""

import logging
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from emotrace.errors import InputError, import_extra
from emotrace.io.physio.channels import Channel, Contents, Samples
from emotrace.signal import Array


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    """Name the file in what a library has to say. They raise all sorts on damaged files."""
    try:
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as notes:
            yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or "it is damaged"
        raise InputError(
            f"{path}: this cannot be read as {kind} ({cause}). "
            "Check that it is complete, or export it again."
        ) from error
    for note in notes:
        if note.category is UserWarning:
            logging.getLogger(__name__).warning("%s: %s", path, note.message)


def _later(
    path: Path, kind: str, load: Callable[[Any], Samples], key: Any
) -> Callable[[], Samples]:
    return partial(_reading(path, kind)(load), key)


def read_edf(path: Path) -> Contents:
    """Read EDF, EDF+ or BDF."""
    edfio = import_extra("edfio", "sensors")
    with _reading(path, "EDF"):
        read = edfio.read_bdf if path.suffix.lower() == ".bdf" else edfio.read_edf
        edf = read(path, header_encoding="latin-1")
        if edf.reserved.endswith("+D") and not edf.is_continuous:
            raise InputError(
                f"{path}: the recording has breaks (EDF+D). Export each part, or all of it with "
                "the breaks filled (EDF+C)."
            )
        start = None
        with suppress(ValueError):  # the date of an anonymised file
            zone = re.search(r"TZ=([+-]\d{4})", edf.local_recording_identification)
            start = datetime.fromisoformat(
                edf.startdatetime.isoformat() + (zone[1] if zone else "")
            )

        def load(signal: Any) -> Samples:
            return Samples(signal.data, signal.sampling_frequency)

        channels = [
            Channel(s.label, _later(path, "EDF", load, s), s.physical_dimension, s.transducer_type)
            for s in edf.signals
        ]
    return Contents(channels, start)


def _unwrapped(values: Array, gain: float) -> Array:
    """Undo the overflow of a wave that was too large for its 12 or 16 bits.

    Some of PhysioNet's monitor records have it, and it turns each QRS complex into a buzz.
    """
    counts = (np.fmax.reduce(values, initial=0) - np.fmin.reduce(values, initial=0)) * abs(gain)
    for size in (2**12, 2**16):
        period = size / abs(gain)
        if abs(counts / size - 1) < 0.002 and np.sum(np.abs(np.diff(values)) > 0.75 * period) > 10:
            warnings.warn(
                "the wave overflows its range, and is unwrapped. Beats can be timed, but their "
                "shape may be wrong.",
                stacklevel=1,
            )
            values, present = values.copy(), ~np.isnan(values)
            values[present] = np.unwrap(values[present].astype(np.float64), period=period)
            break
    return values


def read_wfdb(path: Path) -> Contents:
    """Read a WFDB record, given its header."""
    wfdb = import_extra("wfdb", "sensors")
    # An absolute path, since the library takes some other names for addresses.
    read = partial(wfdb.read_record, path.absolute(), layout="expanded", resolution=32)

    def load(place: int) -> Samples:
        record = read(channels=[place])
        rate = record.metadata.fs * record.signals.samples_per_frame[0]
        gain = record.metadata.signals[0].adc_gain or 1
        return Samples(_unwrapped(record.signals.values[0], gain), rate)

    with _reading(path, "a WFDB record"):
        # A header that does not give the length can only be read to the end.
        about = read(stop=1 if wfdb.read_header(path.absolute()).n_frames else None).metadata
    channels = [
        Channel(s.name or str(place + 1), _later(path, "a WFDB record", load, place), s.units or "")
        for place, s in enumerate(about.signals)
    ]
    dated = about.base_date and about.base_time is not None
    return Contents(channels, datetime.combine(about.base_date, about.base_time) if dated else None)


def read_biopac(path: Path) -> Contents:
    """Read an AcqKnowledge file."""
    bioread = import_extra("bioread", "sensors")

    def load(place: int) -> Samples:
        channel = bioread.read(str(path), [place]).channels[place]
        return Samples(channel.data, channel.samples_per_second)

    with _reading(path, "a BIOPAC file"):
        about = bioread.read_headers(str(path))
        channels = [
            Channel(channel.name, _later(path, "a BIOPAC file", load, place), channel.units)
            for place, channel in enumerate(about.channels)
        ]
        return Contents(channels, about.earliest_marker_created_at)


def _field(node: Any, *names: str) -> Any:
    """Follow a path through XML that has been turned into dictionaries of lists."""
    for name in names:
        node = (node.get(name) or [None])[0] if isinstance(node, dict) else None
    return node


def _xdf_channels(stream: dict[str, Any], origin: float) -> Iterator[Channel]:
    info, values = stream["info"], stream["time_series"]
    described = (_field(info, "desc", "channels") or {}).get("channel", [])
    for place in range(values.shape[1]):
        about = described[place] if place < len(described) else None
        yield Channel(
            _field(about, "label") or f"{_field(info, 'name')} {place + 1}",
            partial(Samples, values[:, place], times=stream["time_stamps"] - origin),
            _field(about, "unit") or "",
            _field(about, "type") or _field(info, "type") or "",
        )


def read_xdf(path: Path) -> Contents:
    """Read a Lab Streaming Layer recording. Time 0 is the first sample of any stream."""
    pyxdf = import_extra("pyxdf", "sensors")
    logging.getLogger("pyxdf").setLevel(logging.ERROR)  # it warns of every marker stream
    with _reading(path, "XDF"):
        streams = [stream for stream in pyxdf.load_xdf(path)[0] if len(stream["time_stamps"])]
        origin = min((stream["time_stamps"][0] for stream in streams), default=0.0)
        numeric = [s for s in streams if _field(s["info"], "channel_format") != "string"]
        return Contents([channel for s in numeric for channel in _xdf_channels(s, origin)])
