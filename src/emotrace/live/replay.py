"""Files, replayed at their own pace."""

import heapq
from collections.abc import Iterator, Mapping
from itertools import chain
from threading import Event

from emotrace.live.feed import CHUNK_SECONDS, Feed, Packet, now
from emotrace.signal import Signal


class Replay(Feed):
    """All files of a recording, in step. It drops nothing, and falls behind if it has to."""

    can_stall = False

    def __init__(self, readers: Mapping[str, Iterator[Signal]], speed: float = 1.0) -> None:
        firsts = {sensor: next(reader) for sensor, reader in readers.items()}
        self.rates = {sensor: float(chunk.rate) for sensor, chunk in firsts.items()}
        self._readers = {name: chain([firsts[name]], reader) for name, reader in readers.items()}
        self._speed = speed

    def packets(self, stop: Event) -> Iterator[Packet]:
        began = now()
        cut = (self._cut(sensor, began) for sensor in self._readers)
        for due, packet in heapq.merge(*cut, key=lambda entry: entry[0]):
            if stop.wait(began + due / self._speed - now()):
                return
            yield packet

    def _cut(self, sensor: str, began: float) -> Iterator[tuple[float, Packet]]:
        """Yield short packets, each with the time at which a device would have had it whole."""
        rate, done = self.rates[sensor], 0
        size = max(round(CHUNK_SECONDS * min(self._speed, 50) * rate), 1)
        for chunk in self._readers[sensor]:
            step = size if chunk.values.ndim == 2 else 1  # packets wait, and pictures are large
            for first in range(0, len(chunk), step):
                rows = chunk.values[first : first + step]
                yield (done + len(rows)) / rate, Packet(sensor, rows, began + done / rate)
                done += len(rows)
        yield done / rate, Packet(sensor, None)
