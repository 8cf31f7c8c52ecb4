"""What every live source is."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from threading import Event
from typing import NamedTuple

from emotrace.signal import Array

CHUNK_SECONDS = 0.02

now = time.perf_counter
"""The clock of every timestamp."""


class Packet(NamedTuple):
    """Consecutive samples of one sensor."""

    sensor: str
    rows: Array | None
    """None says that the sensor has ended."""
    at: float | None = None
    """When the first was taken, if that is known."""
    perishable: bool = False
    """Whether to skip these rows when the model cannot keep up."""


class Feed(ABC):
    """A source. Making one checks it and finds its rates, before any clock starts."""

    rates: Mapping[str, float]
    can_stall = True

    @abstractmethod
    def packets(self, stop: Event) -> Iterator[Packet]:
        """Yield samples as they come, until `stop` is set. This runs in a thread of its own."""
