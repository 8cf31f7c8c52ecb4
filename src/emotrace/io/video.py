"""Pictures from any container, upright and on an even grid of the container's clock."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import chain, islice, repeat

import av
import numpy as np
from av.container import InputContainer
from av.filter import Graph
from av.stream import Disposition

from emotrace.errors import AbsentSensorError, InputError
from emotrace.io.media import clock_shift, open_media
from emotrace.io.source import LONGEST_SECONDS, Source
from emotrace.signal import Array, Layout, Signal

COLOURS = ("red", "green", "blue")
CHUNK_BYTES = 24 << 20
_CHUNK_SECONDS = 30
_MOST_PIXELS = 8192 * 8192
_USUAL_RATE, _HIGHEST_RATE = Fraction(30), 240
_HOLD_SECONDS = 1.0
"""A frame stands for this long at most. Past that, the camera has dropped out."""


def _grid_rate(stream: av.VideoStream) -> Fraction:
    """Return the stream's frame rate, or at least the usual one if its frames are uneven."""
    nominal, average = stream.guessed_rate, stream.average_rate
    if not nominal or nominal > _HIGHEST_RATE:  # browsers give the clock's resolution instead
        return _USUAL_RATE
    if average and average > nominal * 1.01:
        return max(_USUAL_RATE, Fraction(min(math.ceil(average), _HIGHEST_RATE)))
    return Fraction(nominal.numerator, nominal.denominator)


def _turns(frame: av.VideoFrame) -> list[str]:
    """Return the FFmpeg filters that apply a frame's display matrix: quarter turns and mirrors."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return []
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    sideways = abs(b) > abs(a)
    across, down = (c, b) if sideways else (a, d)
    return ["transpose"] * sideways + ["hflip"] * (across < 0) + ["vflip"] * (down < 0)


class _Painter:
    """Turns frames into upright RGB arrays with square pixels, all of the first frame's size."""

    def __init__(self, stream: av.VideoStream, source: Source) -> None:
        self._source = source
        self._stretch = stream.sample_aspect_ratio or Fraction(1)
        self._kind: object = None
        self._size: tuple[int, int] | None = None

    def __call__(self, frame: av.VideoFrame) -> Array:
        kind = (frame.width, frame.height, frame.format.name, frame.rotation)
        if kind != self._kind:
            self._kind, self._graph = kind, self._build(frame)
        self._graph.vpush(frame)
        return np.asarray(self._graph.vpull().to_ndarray())

    def _build(self, frame: av.VideoFrame) -> Graph:
        turns = _turns(frame)
        width, height = max(round(frame.width * self._stretch), 1), frame.height
        if width * height > _MOST_PIXELS:
            raise InputError(
                f"{self._source.path}: frames of {width}x{height} pixels are too large. "
                "Export the video at 8K or less."
            )
        if "transpose" in turns:
            width, height = height, width
        self._size = wide, high = self._size or (width, height)
        zoom = min(wide / width, high / height)
        graph = Graph()
        graph.threads = 1
        graph.link_nodes(
            graph.add(
                "buffer",
                video_size=f"{frame.width}x{frame.height}",
                pix_fmt=frame.format.name,
                time_base="1/1000",
                colorspace=str(int(frame.colorspace)),
                range=str(int(frame.color_range)),
            ),
            *map(graph.add, turns),
            graph.add("scale", f"{max(round(width * zoom), 1)}:{max(round(height * zoom), 1)}"),
            graph.add("format", "rgb24"),
            *([graph.add("pad", f"{wide}:{high}:-1:-1")] if (width, height) != self._size else []),
            graph.add("buffersink"),
        ).configure()
        return graph


def _pictures(
    container: InputContainer, stream: av.VideoStream, source: Source, rate: Fraction
) -> Iterator[Array]:
    """Yield one picture per row: the last frame that is due by half a row after the row's time."""
    shift, step = clock_shift(container, source), float(1 / rate)
    hold = math.ceil(_HOLD_SECONDS * rate)
    paint = _Painter(stream, source)
    stream.cctx.thread_type = "AUTO"
    frames = container.decode(stream)
    shown = next(frames, None)
    if shown is None:
        return
    black = np.zeros_like(paint(shown))
    written, since = 0, (shown.time or 0.0) + shift
    for frame in chain(frames, [None]):
        if frame is None or frame.time is None:
            lasts = shown.duration * (shown.time_base or 0) if frame is None else 0
            until = since + max(min(float(lasts), _HOLD_SECONDS), step)
        else:
            until = frame.time + shift
        if not until < LONGEST_SECONDS:
            raise InputError(f"{source.path}: the picture runs past a week. Check its offset.")
        first = math.ceil(since * rate - 0.5)
        last = min(math.ceil(until * rate - 0.5), first + hold)
        if last > max(first, written):
            yield from repeat(black, first - written)
            yield from repeat(paint(shown), last - max(first, written))
            written = last
        if frame is not None:
            shown, since = frame, until


def _chunks(pictures: Iterator[Array], layout: Layout) -> Iterator[Signal]:
    start = 0
    for picture in pictures:
        count = max(min(CHUNK_BYTES // picture.nbytes, layout.rows(_CHUNK_SECONDS)), 1)
        values, filled = np.empty((count, *picture.shape), np.uint8), 0
        for following in chain([picture], islice(pictures, count - 1)):
            values[filled] = following
            filled += 1
        yield layout.signal(values[:filled], start)
        start += filled


def read_video(source: Source) -> Iterator[Signal]:
    """Yield the first video stream as (time, height, width, colour) bytes, black where absent."""
    with open_media(source) as container, ThreadPoolExecutor(1, "emotrace-video") as decoder:
        covers = Disposition.attached_pic | Disposition.timed_thumbnails
        streams = [stream for stream in container.streams.video if not stream.disposition & covers]
        if not streams:
            raise AbsentSensorError(
                f"{source.path}: there is no picture in this file. Give one with a video track."
            )
        layout = Layout(_grid_rate(streams[0]), COLOURS)
        chunks = _chunks(_pictures(container, streams[0], source, layout.rate), layout)
        chunk = next(chunks, None)
        if chunk is None:
            raise InputError(
                f"{source.path}: the video track has no frames after time 0. "
                "Check its offset, or export it again."
            )
        while chunk is not None:
            coming = decoder.submit(next, chunks, None)  # decoded while the caller works
            yield chunk
            chunk = coming.result()
