"""A model, live."""

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from emotrace.errors import InputError, unknown
from emotrace.io.audio import AUDIO, Resampler, mono
from emotrace.model.outputs import Outputs
from emotrace.model.trace import Trace
from emotrace.recipe.registry import stage_name
from emotrace.runner.graph import Input, upstream
from emotrace.runner.live import Runner
from emotrace.signal import Array, Layout, exact_rate
from emotrace.stage import Chain, Run


class ArrayInlet:
    """Turns a caller's samples into what a file of that sensor would give."""

    def __init__(self, node: Input, rate: float) -> None:
        if not (isinstance(rate, int | float | np.number) and 0 < rate < math.inf):
            raise InputError(f"The rate of {node.sensor} must be a number of rows a second.")
        self._sensor = node.sensor
        columns = node.columns or (("r", "g", "b") if node.sensor == "video" else (node.sensor,))
        self.layout = AUDIO if node.sensor == "audio" else Layout(exact_rate(float(rate)), columns)
        self.run: Run = Resampler(rate) if node.sensor == "audio" else Chain()

    def shaped(self, samples: ArrayLike) -> Array:
        """Return a copy of the samples as rows, ready for `run`."""
        if self._sensor == "audio":
            return mono(samples)
        rows = np.array(samples, np.uint8 if self._sensor == "video" else np.float32)
        width = len(self.layout.columns)
        if rows.ndim == 1 and (width == 1 or not rows.size):
            rows = rows.reshape(-1, width)
        if rows.size and (rows.ndim, rows.shape[-1]) != (
            4 if self._sensor == "video" else 2,
            width,
        ):
            raise InputError(
                f"{self._sensor} has the shape {rows.shape}. Put time first and its {width} "
                "column(s) last."
            )
        if rows.dtype.kind == "f":
            rows[np.isinf(rows)] = np.nan
        return rows


class Stream:
    """Takes chunks of any size. Joined, the traces that it returns equal `Model.predict`."""

    def __init__(self, outputs: Outputs, rates: Mapping[str, float], face: int | None) -> None:
        if not rates:
            raise InputError("Name each sensor with its rate, as in stream(audio=16000).")
        self._outputs = outputs
        self._inlets = {name: ArrayInlet(outputs.inputs[name], rates[name]) for name in rates}
        layouts = {name: inlet.layout for name, inlet in self._inlets.items()}
        self._runner: Runner | None = Runner(outputs.table, layouts, face)
        waits = {}
        for step in outputs.steps:
            if source := self._runner.layouts.get(step.source.key):
                waits[step.key] = step.stage.look_ahead(source, step.weights)
                if math.isinf(waits[step.key]):
                    raise InputError(
                        f"This model cannot stream: its stage '{stage_name(step.stage)}' needs "
                        "the whole recording. Use predict(), or fit a recipe that has "
                        f"{step.stage.causal_counterpart} in its place."
                    )
        for node in upstream([outputs.table]):
            before = max((waits[source.key] for source in node.inputs), default=0.0)
            waits[node.key] = before + waits.get(node.key, 0.0)
        self.look_ahead = waits[outputs.table.key]
        """The most seconds by which the rows that come out trail the samples that went in."""

    def push(self, features: Mapping[str, ArrayLike] | None = None, **sensors: ArrayLike) -> Trace:
        """Take the next samples of any sensors, and return the rows that are now complete."""
        chunks = {}
        for name, samples in self._outputs.by_input(sensors, features).items():
            if name not in self._inlets:
                raise unknown("sensor in this stream named", name, self._inlets)
            inlet = self._inlets[name]
            if (rows := inlet.run.feed(inlet.shaped(samples))) is not None:
                chunks[name] = rows
        return self._trace(chunks, last=False)

    def finish(self) -> Trace:
        """End the recording, and return the rows that were waiting for later samples."""
        tails = {name: inlet.run.finish() for name, inlet in self._inlets.items() if self._runner}
        return self._trace({n: rows for n, rows in tails.items() if rows is not None}, last=True)

    def _trace(self, chunks: Mapping[str, Array], last: bool) -> Trace:
        if self._runner is None:
            raise InputError("This stream has finished. Start another with model.stream().")
        table = self._runner.push(chunks, self._inlets if last else ())
        if last:
            self._runner = None
        return Trace(self._outputs.trace_rows(table), tuple(self._outputs.fused))
