"""Which rows of a trace rest on evidence about a target."""

import numpy as np

from emotrace.signal import Array, Signal


def channel_columns(trace: Signal, target: str) -> list[str]:
    """Return the names of the channels' own estimates of a target."""
    names = trace.columns[trace.columns.index("sensors") + 1 :]
    return [name for name in names if name.endswith(f".{target}")]


def evidence_for(trace: Signal, target: str) -> Array:
    """Return the rows in which a channel estimates the target. A sensor need not serve them all."""
    present = [~np.isnan(trace.column(name)) for name in channel_columns(trace, target)]
    return np.asarray(np.any(present, axis=0) if present else trace.column("sensors") > 0)
