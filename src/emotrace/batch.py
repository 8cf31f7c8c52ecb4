"""One trace file per recording of a study."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from msgspec.structs import replace

from emotrace.corpus import Recording
from emotrace.corpus.study import read_study
from emotrace.errors import InputError
from emotrace.io.digest import file_digest, source_digest
from emotrace.io.sensors import on_one_clock
from emotrace.io.source import Source
from emotrace.model.model import Model
from emotrace.model.sensors import Readers
from emotrace.progress import progress
from emotrace.runner.graph import digest
from emotrace.runner.workers import each

_LEDGER = ".emotrace-done"


def trace_paths(names: Iterable[str], folder: Path) -> dict[str, Path]:
    """Return where each recording's trace goes: inside the folder, and over nothing else."""
    paths: dict[str, Path] = {}
    taken: dict[str, str] = {}
    for name in names:
        safe = "".join(quote(c, "") if c in '%/\\:*?"<>|' or c < " " else c for c in name)
        path = paths[name] = folder / f"{'%2E' + safe[1:] if safe.startswith('.') else safe}.csv"
        if (other := taken.get(path.name.casefold())) is not None:
            raise InputError(f"{path}: '{other}' and '{name}' would share this file. Rename one.")
        taken[path.name.casefold()] = name
        if len(path.name.encode()) > 255:
            raise InputError(f"The name '{name}' is too long for a file. Shorten it.")
        if path.is_file() and not _is_trace(path):
            raise InputError(
                f"{path}: this is not a trace, and would be lost. Choose another folder."
            )
    return paths


def _is_trace(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.readline(1 << 16)
    return header.startswith(b"time,") and b"_sd,sensors" in header


@dataclass(frozen=True)
class _Job:
    model: Model
    recording: Recording
    path: Path
    face: int | None

    @property
    def sources(self) -> dict[str, Source]:
        # A file that the model does not read may still be the one that sets time 0.
        placed = on_one_clock(self.recording.sources)
        return {n: s for n, s in placed.items() if n in self.model.outputs.inputs}

    def stamp(self) -> str:
        """Return a hash of what the trace was made from, and of the trace."""
        sources = [
            (n, source_digest(s), s.channel, s.offset, s.face) for n, s in self.sources.items()
        ]
        return digest(self.model.outputs.table.key, sources, self.face, file_digest(self.path))

    def is_done(self, stamps: set[str]) -> bool:
        try:
            return self.path.exists() and self.stamp() in stamps
        except InputError:
            return False

    def run(self) -> str | InputError:
        """Write the trace, and return its stamp. A trace made with a sensor short has none."""
        sources, video = self.sources, self.recording.sources.get("video")
        try:
            if not sources:
                raise InputError(
                    f"It has none of the model's sensors: {', '.join(self.model.sensors)}."
                )
            readers = Readers(self.model.outputs, sources, frozenset({"audio", "video"}))
            trace = self.model.read(readers, (video.face if video else None) or self.face)
            trace.to_csv(self.path)
            return "" if trace.notes else self.stamp()
        except InputError as error:
            return error


@dataclass
class Outcome:
    """How a study went."""

    written: int = 0
    kept: int = 0
    """Traces that an earlier run had made from the same model and files."""
    failures: dict[str, str] = field(default_factory=dict)


def predict_study(
    model: Model, study: Path, folder: Path, processes: int | None = None, face: int | None = None
) -> Outcome:
    """Write `folder/<recording>.csv` for each recording. One that fails stops no other."""
    recordings = read_study(study)
    paths = trace_paths((found.name for found in recordings), folder)
    # Workers need no ratings, and no list of what the model was trained on.
    light = Model(model.outputs, replace(model.provenance, trained_on=frozenset()))
    jobs = [
        _Job(light, Recording(r.name, r.subject, r.sources), paths[r.name], face)
        for r in recordings
    ]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / _LEDGER).open("a+", buffering=1) as ledger:
            ledger.seek(0)
            stamps = set(ledger.read().split())
            left = [job for job in jobs if not job.is_done(stamps)]
            outcome = Outcome(kept=len(jobs) - len(left))
            results = progress(each(_Job.run, left, processes), "Recordings", len(left))
            for job, result in zip(left, results, strict=True):
                if isinstance(result, InputError):
                    outcome.failures[job.recording.name] = str(result)
                else:
                    outcome.written += 1
                    print(result, file=ledger)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write here ({error.strerror}). Choose another folder."
        ) from error
    return outcome
