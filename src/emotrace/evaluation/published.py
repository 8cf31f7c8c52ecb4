"""Figures from the papers, to show beside a user's own. None was reproduced here."""

from typing import Any

_ARX = "the ARX paper, eGeMAPS, tuned and scored on dev"
_CCC = {
    ("recola", "arx"): (_ARX, {"arousal": 0.783, "valence": 0.467}),
    ("sewa", "arx"): (_ARX, {"arousal": 0.540, "valence": 0.502}),
    ("creativeit", "arx"): (
        "the ARX paper, eGeMAPS, one session left out",
        {"arousal": 0.444, "valence": 0.215},
    ),
}


def published(dataset: str | None, recipe: str, target: str) -> list[dict[str, Any]]:
    """Return what a recipe's paper reports for this corpus and target."""
    source, scores = _CCC.get(((dataset or "").lower(), recipe.partition("-")[0]), ("", {}))
    return [{"source": source, "ccc": scores[target]}] if target in scores else []
