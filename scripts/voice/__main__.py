"""Rebuild a model's voice channel: `python -m scripts.voice default|large DATA WORK`.

DATA holds `crema-d` and `emodb`. WORK keeps features and networks, so a stopped run goes on. It
also gets the models that left out a fold, for `bench.score_voice`.
"""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer

from emotrace.model.model import PRETRAINED
from emotrace.model.storage import Provenance
from scripts.voice.assemble import Channel, assemble
from scripts.voice.designs import DEFAULT, LARGE
from scripts.voice.views import View
from scripts.voice.workshop import Workshop


def main(
    name: Literal["default", "large"],
    data: Path,
    work: Path,
    output: Annotated[Path | None, typer.Option(help="By default, the shipped model.")] = None,
) -> None:
    """Train without each fold in turn, to calibrate on, and then on every actor."""
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    design, shop = {"default": DEFAULT, "large": LARGE}[name], Workshop(data, work)
    channels = {f: Channel(design.front, shop.listener(design, f)) for f in (*design.folds, None)}
    held_out = {}
    for fold in design.folds:
        clips = [clip for clip in shop.crema if clip.fold == fold]
        for clip, rows in zip(clips, shop.features(design, clips, View()), strict=True):
            held_out[clip] = channels[fold].estimates(rows)
    for fold, channel in channels.items():
        others = {clip: rows for clip, rows in held_out.items() if clip.fold != fold}
        seen = [shop.clips[clip] for clip in set(shop.order(design, fold))]
        model = assemble(channel, others, seen, Provenance(name, "", {}, design.description))
        model.save((output or PRETRAINED / name) if fold is None else work / f"{name}-fold-{fold}")


typer.run(main)
