"""Rebuild a shipped model: `python -m scripts.default default|large DATA WORK`.

DATA holds `crema-d`, `emodb`, `faces` and `stress-predict`. WORK keeps the voice's features and
networks, so a stopped run goes on.
"""
