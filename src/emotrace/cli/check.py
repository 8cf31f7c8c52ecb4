"""`emotrace check`: what a corpus holds, and every problem with it."""

from pathlib import Path
from typing import Annotated

import typer


def check(
    corpus: Annotated[Path, typer.Argument(help="A manifest, or a corpus's folder.")],
    gold: Annotated[
        str | None, typer.Option(help="How raters are combined: mean, avec or ewe.")
    ] = None,
) -> None:
    """Show what a corpus holds, how its raters agree and lag, and every problem with it."""
    from rich.console import Console

    from emotrace.corpus.check import check_corpus
    from emotrace.corpus.summary import show

    findings = check_corpus(corpus, gold)
    show(findings, Console())
    if findings.problems:
        raise typer.Exit(2)
