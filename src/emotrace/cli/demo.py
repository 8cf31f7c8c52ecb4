"""`emotrace demo`."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    file: Annotated[str | None, typer.Argument(help="Your own recording, if you like.")] = None,
    output: Annotated[Path, typer.Option("-o", "--output", help="The folder.")] = Path(
        "demo-output"
    ),
) -> None:
    """Trace a synthetic sample that ships with emotrace, and draw it."""
    import emotrace
    from emotrace.demo import SAMPLE, SAMPLE_TITLE

    title = Path(file).name if file else SAMPLE_TITLE
    trace = emotrace.load().predict(file or SAMPLE)
    trace.to_csv(output / "trace.csv")
    trace.save_plot(output / "trace.png", title)
    typer.echo(f"{title}\n  {output / 'trace.csv'}\n  {output / 'trace.png'}")
