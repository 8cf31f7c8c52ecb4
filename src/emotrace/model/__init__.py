"""Fitted models: fit, predict, stream, save and load."""
