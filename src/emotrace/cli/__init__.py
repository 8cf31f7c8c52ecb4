"""The `emotrace` command. Commands import what they need when they run, so help is instant."""

import logging
import sys

import typer

from emotrace.cli import (
    cache,
    check,
    demo,
    evaluate,
    explain,
    features,
    fit,
    live,
    predict,
    simulate,
)
from emotrace.errors import InputError

app = typer.Typer(
    help="Arousal and valence over time, with honest error bands.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    predict.predict,
    live.live,
    fit.fit,
    evaluate.evaluate,
    explain.explain,
    features.features,
    check.check,
    simulate.simulate,
    cache.cache,
    demo.demo,
):
    app.command()(command)


def main() -> None:
    """Run the command line. Bad input gives one message and exit status 2."""
    log = logging.getLogger("emotrace")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    try:
        app(prog_name="emotrace")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
