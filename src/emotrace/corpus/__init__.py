"""Rated recordings, from a manifest or from a folder in a known layout."""

from emotrace.corpus.corpus import Corpus
from emotrace.corpus.recording import Recording

__all__ = ["Corpus", "Recording"]
