"""Stages that watch the face."""

STAGES: dict[str, str] = {}
