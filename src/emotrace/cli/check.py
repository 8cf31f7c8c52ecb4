"""`emotrace check`: what a corpus holds, and every problem with it."""

import typer

from emotrace.cli.options import CorpusArgument, GoldOption


def check(corpus: CorpusArgument, gold: GoldOption = None) -> None:
    """Show what a corpus holds, how its raters agree and lag, and every problem with it."""
    from rich.console import Console

    from emotrace.corpus.check import check_corpus
    from emotrace.corpus.summary import show

    findings = check_corpus(corpus, gold)
    show(findings, Console())
    if findings.problems:
        raise typer.Exit(2)
