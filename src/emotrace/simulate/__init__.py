"""A synthetic rated corpus, whose raw signals follow a known state."""

from emotrace.simulate.corpus import simulate_corpus

__all__ = ["simulate_corpus"]
