"""Arousal and valence over time, with honest error bands."""
