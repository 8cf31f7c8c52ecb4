"""Progress bars, shown on a terminal only and only for work that takes a while."""

from collections.abc import Iterable
from multiprocessing import current_process
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterable[Item]:
    """Yield the items while a bar on standard error counts them."""
    if current_process().name != "MainProcess":  # a worker's bars would garble its parent's
        return items
    return tqdm(items, desc=label, total=total, disable=None, delay=1, leave=False)
