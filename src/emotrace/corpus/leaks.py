"""What must never be on both sides of a split."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from emotrace.corpus.recording import Recording
from emotrace.errors import InputError
from emotrace.io.digest import source_digest
from emotrace.io.source import Source

_Use = tuple[Recording, Source]
_SIDES = {"left": "1", "right": "2"}


def _by_size(recordings: Sequence[Recording]) -> dict[int, list[_Use]]:
    """Only files of equal size need to be read. An absent file is its reader's to report."""
    uses = defaultdict(list)
    for recording in recordings:
        for source in recording.sources.values():
            with suppress(OSError):
                uses[source.path.stat().st_size].append((recording, source))
    return uses


def _by_content(uses: Sequence[_Use]) -> dict[str, list[_Use]]:
    grouped = defaultdict(list)
    for use in uses:
        with suppress(InputError):
            grouped[source_digest(use[1])].append(use)
    return grouped


def _overlap(one: Source, other: Source) -> bool:
    """Two parts of a file are apart only if both are named: a stereo mix holds each side."""
    if one.channel and other.channel:
        first, second = one.channel.casefold(), other.channel.casefold()
        if _SIDES.get(first, first) != _SIDES.get(second, second):
            return False
    return not (one.face and other.face and one.face != other.face)


def find_leaks(train: Sequence[Recording], held_out: Sequence[Recording]) -> Iterator[str]:
    """Yield a message for each subject, and each file's content, that is on both sides."""
    seen = {recording.subject.casefold(): recording for recording in train}
    for recording in held_out:
        if twin := seen.pop(recording.subject.casefold(), None):
            yield (
                f"The subject '{recording.subject}' is on both sides of a split, in '{twin.name}' "
                f"and '{recording.name}'. Put all of a subject's recordings in one split or fold."
            )
    trained = _by_size(train)
    for size, uses in _by_size(held_out).items():
        known = _by_content(trained.get(size, ()))
        for digest, copies in _by_content(uses if known else ()).items():
            for recording, source in copies:
                twins = (use for use in known.get(digest, ()) if _overlap(use[1], source))
                if use := next(twins, None):
                    yield (
                        f"{source.path} of '{recording.name}' has the same content as "
                        f"{use[1].path} of '{use[0].name}', on the other side of a split. "
                        "Remove one, or put both in one split or fold under one subject."
                    )


def refuse_leaks(train: Sequence[Recording], held_out: Sequence[Recording]) -> None:
    """Raise `InputError` if a subject, or the same data under any name, is on both sides."""
    for leak in find_leaks(train, held_out):
        raise InputError(leak)
