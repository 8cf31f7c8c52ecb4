"""Readers for ECG, skin conductance and the pulse wave."""

from emotrace.io.physio.reader import read_physio
from emotrace.io.physio.start import by_start_times, start_time

__all__ = ["by_start_times", "read_physio", "start_time"]
