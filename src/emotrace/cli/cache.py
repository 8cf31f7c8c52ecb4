"""`emotrace cache`."""

from typing import Annotated

import typer


def cache(clear: Annotated[bool, typer.Option("--clear", help="Empty it.")] = False) -> None:
    """Show where features are cached, and how much room they take."""
    from emotrace.cache import entries, trim
    from emotrace.disk import cache_folder

    if clear:
        trim(0)
    sizes = [status.st_size for status in entries().values()]
    typer.echo(f"{cache_folder()}: {len(sizes):,} entries, {sum(sizes) / 1e6:,.1f} MB")
