"""Sound from any container, rate and channel count, as 16 kHz mono chunks."""

from collections.abc import Iterator
from fractions import Fraction

import av
import numpy as np
import soxr
from av.container import InputContainer
from numpy.typing import ArrayLike

from emotrace.errors import AbsentSensorError, InputError, unknown
from emotrace.io.media import clock_shift, open_media
from emotrace.io.source import LONGEST_SECONDS, Source
from emotrace.signal import AUDIO_RATE, Array, Layout, Signal, missing
from emotrace.stage import Run

AUDIO = Layout(Fraction(AUDIO_RATE), ("audio",))
CHUNK_SECONDS = 30
_CLOCK_SLACK = 0.05
"""Timestamps are rounded, so only a larger jump than this many seconds is a gap."""


class Resampler(Run):
    """From mono samples at any rate to 16 kHz. Missing samples stay missing."""

    def __init__(self, rate: float) -> None:
        if not 4000 <= rate <= 768_000:
            raise InputError(f"Audio at {rate} Hz cannot be used. Give 4,000 to 768,000 Hz.")
        self._stream = None if rate == AUDIO_RATE else soxr.ResampleStream(rate, AUDIO_RATE, 1)

    def push(self, rows: Array) -> Array:
        return rows if self._stream is None else self._stream.resample_chunk(rows)

    def finish(self) -> Array | None:
        nothing = missing(0, (1,))
        return None if self._stream is None else self._stream.resample_chunk(nothing, last=True)


def mono(samples: ArrayLike) -> Array:
    """Return one float32 column in -1..1, from samples or samples by channels of any type."""
    given = np.asarray(samples)
    if given.dtype.kind not in "fiu" or given.ndim not in (1, 2):
        raise InputError("Audio must be an array of numbers: samples, or samples by channels.")
    if given.ndim == 2 and given.shape[1] > 64:
        given = given.T  # channels first, as librosa and PyTorch have it
    if given.ndim == 2 and given.shape[1] != 1:
        # A product is many times faster than a mean along so short an axis.
        values = given.astype(np.float32) @ np.full(given.shape[1], 1 / given.shape[1], np.float32)
    else:
        values = given.astype(np.float32)
    if given.dtype.kind == "f":
        values[np.isinf(values)] = np.nan
    else:
        full_scale = 2.0 ** (8 * min(given.itemsize, 4) - 1)
        values = values / full_scale - (given.dtype.kind == "u")
    return values.reshape(-1, 1)


def _channel_index(source: Source, layout: av.AudioLayout) -> int | None:
    if source.channel is None:
        return None
    names = {str(number + 1): number for number in range(layout.nb_channels)}
    if layout.nb_channels > 1:
        names |= {"left": 0, "right": 1}
    if source.channel.lower() not in names:
        raise InputError(f"{source.path}: {unknown('audio channel', source.channel, names)}")
    return names[source.channel.lower()]


def _samples(frame: av.AudioFrame, source: Source) -> Array:
    samples = frame.to_ndarray()
    samples = samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1)
    channel = _channel_index(source, frame.layout)
    return mono(samples if channel is None else samples[:, channel])


def _batches(container: InputContainer) -> Iterator[tuple[float, av.AudioFrame]]:
    """Yield long frames, each with its timestamp. A jump or a change of format starts a new one.

    Codec frames last a few milliseconds, so they are gathered by FFmpeg and not by Python.
    """
    queue, kind, start, due = av.AudioFifo(), None, 0.0, 0.0
    for frame in container.decode(audio=0):
        time = due if frame.time is None else frame.time
        same = kind == (frame.sample_rate, frame.format.name, frame.layout.nb_channels)
        if not same or time - due > _CLOCK_SLACK or due - start >= CHUNK_SECONDS:
            if (batch := queue.read()) is not None:
                yield start, batch
            start = due = due if kind and time - due <= _CLOCK_SLACK else time
            kind = (frame.sample_rate, frame.format.name, frame.layout.nb_channels)
            queue = av.AudioFifo()
        frame.pts = None
        queue.write(frame)
        due += frame.samples / frame.sample_rate
    if (batch := queue.read()) is not None:
        yield start, batch


def _stretches(container: InputContainer, source: Source) -> Iterator[tuple[int, Array | None]]:
    """Yield resampled sound, each piece with the row at which its unbroken stretch starts."""
    shift = clock_shift(container, source)
    resampler, rate, first, due = Resampler(AUDIO_RATE), 0, 0, 0.0
    for time, batch in _batches(container):
        if batch.sample_rate != rate or time - due > _CLOCK_SLACK:
            yield first, resampler.finish()
            if not time + shift < LONGEST_SECONDS:
                raise InputError(
                    f"{source.path}: the sound starts over a week late. Check its offset."
                )
            rate, first = batch.sample_rate, AUDIO.rows(time + shift)
            resampler = Resampler(rate)
        yield first, resampler.push(_samples(batch, source))
        due = time + batch.samples / rate
    yield first, resampler.finish()


def read_audio(source: Source) -> Iterator[Signal]:
    """Yield the first audio stream on the container's clock. Gaps in it are missing samples."""
    with open_media(source) as container:
        if not container.streams.audio:
            raise AbsentSensorError(
                f"{source.path}: there is no sound in this file. Give one with an audio track."
            )
        written, stretch, position = 0, 0, 0
        for first, samples in _stretches(container, source):
            if samples is None or not len(samples):
                continue
            if first != stretch:
                stretch = position = first
            while written < position:
                gap = min(position - written, CHUNK_SECONDS * AUDIO_RATE)
                yield AUDIO.signal(missing(gap, (1,)), written)
                written += gap
            fresh = samples[written - position :]
            position += len(samples)
            if len(fresh):
                yield AUDIO.signal(fresh, written)
                written += len(fresh)
        if not written:
            raise InputError(f"{source.path}: the audio track is empty. Record or export it again.")
