"""The feature cache: signals on disk, under a hash of everything that shaped them."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """Return `EMOTRACE_CACHE`, or the user's cache folder."""
    return Path(os.environ.get("EMOTRACE_CACHE") or user_cache_path("emotrace"))
