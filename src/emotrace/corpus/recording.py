"""One recording of one person."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from emotrace.io.source import Source
from emotrace.signal import Signal


@dataclass(frozen=True, eq=False)
class Recording:
    """A row of the manifest."""

    name: str
    subject: str
    sources: Mapping[str, Source]
    """By sensor, `features.<name>`, or `features.<name>.<target>` for a table of one target."""
    ratings: Mapping[str, Signal | float] = field(default_factory=dict)
    """By target: the gold standard, as one column that starts at time 0, or one number."""
    raters: Mapping[str, Signal] = field(default_factory=dict)
    """By target, where the corpus has them: one column per rater."""
    split: str | None = None
    """One of train, dev and test."""
    fold: int | None = None
    metadata: Mapping[str, str] = field(default_factory=dict)
