"""Scores and agreement measures."""
