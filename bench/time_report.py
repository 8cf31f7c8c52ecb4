"""The page of an hour-long synthetic trace, beside a plain Plotly figure of the same rows."""

import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from plotly.subplots import make_subplots

import emotrace
from bench.harness import Comparison, best_time
from emotrace.metrics.scores import Z_90
from tests.report.browser import chromium
from tests.synthetic import drifting
from tests.traces import ramp_trace

# Each step waits for the frame that shows it.
_MEDIAN_STEP = """(async () => {
  const times = [];
  for (let n = 0; n < 9; n++) {
    const start = performance.now(), length = n %% 2 ? 3600 : 1200;
    await (%s);
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b)[4] / 1000;
})()"""
_PLAIN = "Plotly.relayout(document.querySelector('.js-plotly-plot'), %s)"
_STEPS = {
    "zoom": ("setView(0, length)", _PLAIN % "{'xaxis.range': [0, length]}"),
    "seek": ("player.seek(99 * n)", _PLAIN % "{shapes: [{x0: 99 * n, x1: 99 * n, y0: 0, y1: 1}]}"),
}


def _write_plain(trace: emotrace.Trace, path: Path) -> None:
    figure = make_subplots(len(trace.targets), shared_xaxes=True)
    for row, target in enumerate(trace.targets, 1):
        for side, fill in [(-1, None), (1, "tonexty"), (0, None)]:
            values = trace[target] + side * Z_90 * trace[f"{target}_sd"]
            figure.add_scatter(x=trace["time"], y=values, fill=fill, row=row, col=1)
    figure.write_html(path)


def compare() -> Iterator[Comparison]:
    if not (program := shutil.which("chromium")):
        print("The reports are not timed: chromium is not on the PATH.", file=sys.stderr)
        return
    trace = ramp_trace(3600, 25, channels=("voice", "face", "heart", "skin"))
    trace.signal.values[:, :2] = drifting(np.random.default_rng(0), len(trace), 2, 0.995)
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        pages = Path(name) / "ours.html", Path(name) / "plain.html"
        times = {
            "write": [
                best_time(lambda: emotrace.write_report(trace, pages[0]), 2),
                best_time(lambda: _write_plain(trace, pages[1]), 2),
            ]
        }
        with chromium(program, Path(name) / "profile") as tab:
            tab.resize(1360)
            for page in pages:  # the first pages also pay for the start of the browser
                tab.open(page)
            for side, page in enumerate(pages):
                begin = time.perf_counter()
                tab.open(page)
                times.setdefault("open", []).append(time.perf_counter() - begin)
                for job, steps in _STEPS.items():
                    times.setdefault(job, []).append(tab.js(_MEDIAN_STEP % steps[side]))
    for job, (ours, plain) in times.items():
        note = "until the next frame, so at least 1/60 s" if job in _STEPS else ""
        yield Comparison(f"Report of an hour at 25 Hz: {job}", ours, "plain Plotly", plain, note)
