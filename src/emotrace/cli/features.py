"""`emotrace features`."""

from pathlib import Path
from typing import Annotated

import typer

from emotrace.cli.options import FaceOption, refuse_overwriting, write


def features(
    name: Annotated[str, typer.Argument(help="Such as mfcc. A wrong name lists them all.")],
    file: Annotated[str, typer.Argument(help="FILE or FILE:CHANNEL.")],
    output: Annotated[Path | None, typer.Option("-o", "--output", help="The CSV file.")] = None,
    whole: Annotated[bool, typer.Option("--whole", help="One row for the file.")] = False,
    face: FaceOption = None,
) -> None:
    """Write a table of features over time."""
    from emotrace.runner.feature_table import feature_csv

    refuse_overwriting(output, [file])
    write(feature_csv(name, file, whole, face), output)
