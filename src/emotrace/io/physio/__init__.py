"""Readers for ECG, skin conductance and the pulse wave."""

from emotrace.io.physio.reader import read_physio
from emotrace.io.physio.start import on_one_clock, start_time

__all__ = ["on_one_clock", "read_physio", "start_time"]
