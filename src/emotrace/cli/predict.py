"""`emotrace predict`."""

from pathlib import Path
from typing import Annotated

import typer

from emotrace.cli.options import FaceOption, refuse_overwriting, write
from emotrace.errors import InputError

SensorOption = Annotated[
    str | None, typer.Option(metavar="FILE[:CHANNEL]", help="A sensor's file.")
]


def predict(
    recording: Annotated[
        str | None,
        typer.Argument(help="Sound or video, as FILE or FILE:CHANNEL; or a manifest or a folder."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", help="The CSV file, or the folder for a whole study."),
    ] = None,
    model: Annotated[str, typer.Option(metavar="NAME|DIR", help="The model.")] = "default",
    audio: SensorOption = None,
    ecg: SensorOption = None,
    eda: SensorOption = None,
    ppg: SensorOption = None,
    features: Annotated[
        list[str] | None, typer.Option(metavar="NAME=FILE", help="A table of ready-made features.")
    ] = None,
    face: FaceOption = None,
    plot: Annotated[Path | None, typer.Option(help="Also draw the trace: PNG, SVG or PDF.")] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=1024, metavar="N", help="Processes for a study.")
    ] = None,
) -> None:
    """Turn a recording, or every recording of a study, into a trace."""
    from emotrace.corpus.study import is_study
    from emotrace.model.model import load

    tables = dict(item.partition("=")[::2] for item in features or ())
    if not all(tables.values()):
        raise InputError("Give each table with its name, as in --features eda=table.csv.")
    sensors = {"audio": audio, "ecg": ecg, "eda": eda, "ppg": ppg}
    if recording and is_study(Path(recording)):
        if output is None or plot or tables or any(sensors.values()):
            raise InputError(
                f"{recording}: a study needs -o FOLDER, and takes neither --plot nor sensor files. "
                "List those in its manifest."
            )
        _study(model, Path(recording), output, jobs, face)
        return
    for path in (output, plot):
        refuse_overwriting(path, [recording, *sensors.values(), *tables.values()])
    trace = load(model).predict(recording, face=face, features=tables, **sensors)
    write(trace.csv_chunks(), output)
    if plot:
        trace.save_plot(plot, Path(recording or "").name)


def _study(model: str, study: Path, folder: Path, jobs: int | None, face: int | None) -> None:
    from emotrace.batch import predict_study
    from emotrace.model.model import load

    outcome = predict_study(load(model), study, folder, jobs, face)
    typer.echo(f"{folder}: {outcome.written} traces written, {outcome.kept} up to date.", err=True)
    if outcome.failures:
        lines = "".join(f"\n  {name}: {cause}" for name, cause in outcome.failures.items())
        raise InputError(f"{len(outcome.failures)} failed. A rerun tries only these:{lines}")
