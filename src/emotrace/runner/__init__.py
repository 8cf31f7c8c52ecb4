"""Graphs of stages, and how they run over a stream or a corpus."""
