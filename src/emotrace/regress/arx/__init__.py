"""The autoregressive model with exogenous inputs."""

from emotrace.regress.arx.stage import Arx

__all__ = ["Arx"]
