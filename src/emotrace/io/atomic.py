"""Writes that either finish or leave the earlier file whole."""

from emotrace.disk import replacing

__all__ = ["replacing"]
