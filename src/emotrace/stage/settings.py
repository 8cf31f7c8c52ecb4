"""Field types that stages share. Their bounds are checked when a recipe or model is read."""

from typing import Annotated

from msgspec import Meta

Seconds = Annotated[float, Meta(gt=0, le=3600)]
Count = Annotated[int, Meta(ge=1, le=100_000)]

Rate = Annotated[float, Meta(ge=0.01, le=1000)]
"""Rows a second. A field named `rate` that a recipe leaves out takes the recipe's rate."""

Delay = Annotated[float, Meta(ge=-120, le=120)]
"""Seconds by which ratings trail their cause. A negative delay makes the stage look ahead."""
