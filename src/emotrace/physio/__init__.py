"""Stages for the heart and the skin."""

STAGES: dict[str, str] = {}
