"""Figures from the papers, to show beside a user's own. None was reproduced here."""

import csv
from pathlib import Path
from typing import Any

_FIGURES = Path(__file__).with_suffix(".csv")
_TABLES = {
    "brady2016": {
        "Table 5: fusion": [""],
        "Table 2: audio": ["egemaps", "mfcc", "sdc", "prosody"],
        "Table 3: video": ["cnn-rnn"],
        "Table 4: physiology": ["hrhrv-lstm", "eda-lstm"],
    },
}
"""By recipe: where its paper reports each channel. The fused estimate is the empty name."""


def add_published(scores: dict[str, Any], dataset: str | None, target: str) -> None:
    """Give a target's scores, and each channel's, their paper's `table` and `published` figures."""
    recipe = scores["recipe"]
    with _FIGURES.open(newline="") as file:
        rows = [
            row
            for row in csv.DictReader(file)
            if (row["dataset"], row["target"]) == ((dataset or "").lower(), target)
            and recipe in row["recipes"].split()
        ]
    tables = {name: table for table, names in _TABLES.get(recipe, {}).items() for name in names}
    for name, entry in {"": scores, **scores["channels"]}.items():
        entry["table"] = tables.get(name, "Table 1: the baseline's channels" if tables else None)
        entry["published"] = [
            {"source": row["source"]}
            | {key: float(row[key]) for key in ("ccc", "pcc", "rmse") if row[key]}
            for row in rows
            if row["channel"] == name
        ]
