"""Ratings keep their own scale, so those that are averaged or pooled must share one."""

from collections.abc import Mapping

import numpy as np

from emotrace.errors import InputError
from emotrace.io.columns import Table
from emotrace.signal import Array

_LIMITS = ("minimum value", "maximum value", "magnitude")


def declared_scale(table: Table) -> str | None:
    """Return the limits that CARMA or DARMA wrote above the header, or on every row."""
    settings = {row[0].strip().lower(): row[1].strip() for row in table.preamble if len(row) > 1}
    settings |= {limit: table.text(name)[0] for limit in _LIMITS if (name := table.find(limit))}
    return " to ".join(settings[limit] for limit in _LIMITS if limit in settings) or None


def refuse_mixed_scales(place: object, ratings: Mapping[str, Array]) -> None:
    """Refuse named ratings of which some stay within 1, some pass 20, and none is between."""
    peaks = {name: float(np.nanmax(np.abs(values))) for name, values in ratings.items()}
    small = [name for name, peak in peaks.items() if 0.05 < peak <= 1]
    large = [name for name, peak in peaks.items() if peak > 1]
    if small and large and min(peaks[name] for name in large) > 20:
        raise InputError(
            f"{place}: {large[0]} reaches {peaks[large[0]]:g} but {small[0]} stays within 1, so "
            "they seem to be on different scales. Put all ratings of a target on one scale."
        )
