"""Opening media containers, whose sound and picture share one clock."""

from collections.abc import Iterator
from contextlib import contextmanager

import av
from av.container import InputContainer

from emotrace.errors import InputError
from emotrace.io.source import Source


@contextmanager
def open_media(source: Source) -> Iterator[InputContainer]:
    """Open a local file, and turn FFmpeg's errors into ones that name it."""
    path = source.existing()
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Give one of the recordings in it.")
    # A playlist or a name such as "http:x" must not make FFmpeg reach for the network.
    options = {"protocol_whitelist": "file"}
    if path.suffix.lower() == ".wav":
        options["max_size"] = "65536"  # bytes per packet; the default makes thousands a minute
    try:
        with av.open(f"file:{path}", options=options) as container:
            yield container
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: this cannot be read as audio or video ({error.strerror}). "
            "Check that it plays, or export it again as WAV or MP4."
        ) from error


def clock_shift(container: InputContainer, source: Source) -> float:
    """Return the seconds to add to a frame's timestamp to put it on the recording's clock."""
    return source.offset - (container.start_time or 0) / av.time_base
