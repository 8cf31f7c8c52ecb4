"""A model's output."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from emotrace.disk import replacing
from emotrace.errors import InputError, unknown
from emotrace.io.csv_out import number_lines, text_line
from emotrace.io.source import FilePath
from emotrace.signal import Array, Signal, concatenate

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_ROWS_AT_ONCE = 8192
_PICTURE_FORMATS = ("png", "svg", "pdf", "jpg")


@dataclass(frozen=True, eq=False)
class Trace:
    """Estimates over time: each target, its `_sd`, `sensors`, then `<channel>.<target>`."""

    signal: Signal
    targets: tuple[str, ...]
    notes: tuple[str, ...] = ()
    """What the user should know, such as a sensor that could not be used.

    In a table they are in the first row of a last column, `notes`, which is otherwise left out.
    """

    @classmethod
    def join(cls, traces: Sequence["Trace"]) -> "Trace":
        """Join the pieces that a stream returned."""
        return replace(traces[0], signal=concatenate([trace.signal for trace in traces]))

    def __len__(self) -> int:
        return len(self.signal)

    def __getitem__(self, column: str) -> Array:
        return self.signal.times if column == "time" else self.signal.column(column)

    def __repr__(self) -> str:
        return f"<Trace of {len(self)} rows: time, {', '.join(self.signal.columns)}>"

    def to_pandas(self) -> "pd.DataFrame":
        """Return the trace as a table."""
        table = self.signal.to_pandas().astype({"sensors": int})
        if self.notes:
            table.loc[table.index[:1], "notes"] = " ".join(self.notes)
        return table

    def csv_chunks(self) -> Iterator[bytes]:
        """Yield the trace as CSV, a few thousand lines at a time."""
        yield text_line(["time", *self.signal.columns, *["notes"] * bool(self.notes)])
        times, values = self.signal.times, self.signal.values
        for first in range(0, len(self), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            lines = number_lines(times[rows], values[rows])
            if self.notes:
                note = b"\n" if first else text_line([" ".join(self.notes)])
                lines = lines.replace(b"\n", b",\n").replace(b"\n", note, 1)
            yield lines

    def to_csv(self, path: FilePath) -> None:
        """Write the trace. An earlier file stays whole if this fails."""
        with replacing(Path(path)) as file:
            file.writelines(self.csv_chunks())

    def plot(self, title: str = "") -> "Figure":
        """Return a figure of each target with its 90% band."""
        from emotrace.model.plot import plot_trace

        return plot_trace(self.signal, self.targets, title)

    def save_plot(self, path: FilePath, title: str = "") -> None:
        """Write the figure, in the format that the suffix names."""
        figure, kind = self.plot(title), Path(path).suffix[1:].lower()
        if kind not in _PICTURE_FORMATS:
            raise InputError(f"{path}: {unknown('picture format', kind, _PICTURE_FORMATS)}")
        with replacing(Path(path)) as file:
            figure.savefig(file, format=kind)
