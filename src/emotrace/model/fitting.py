"""From a corpus and a recipe to a model."""

import hashlib
import logging
from collections import Counter
from collections.abc import Collection, Sequence
from fractions import Fraction

import numpy as np

from emotrace.corpus import Corpus, Recording
from emotrace.errors import AbsentSensorError, InputError, unknown
from emotrace.io.digest import source_digest
from emotrace.io.source import TABLE_PREFIX, FilePath
from emotrace.model.model import Model
from emotrace.model.outputs import Outputs, sensor_name
from emotrace.model.ratings import rated_values
from emotrace.model.storage import Provenance
from emotrace.model.trainer import Branch, Trainer
from emotrace.recipe import Recipe
from emotrace.runner.graph import Input, Join, Node, upstream
from emotrace.runner.store import Store
from emotrace.signal import Signal, exact_rate

log = logging.getLogger(__name__)

SLOWEST_RATE, CLIP_RATE, FASTEST_RATE = Fraction(1), Fraction(10), Fraction(25)
_RESERVED = ("time", "sensors")


def fit(corpus: Corpus | FilePath, recipe: Recipe | FilePath = "auto") -> Model:
    """Fit a recipe on a rated corpus. If it has splits, only `train` is used.

    Listed settings are searched on held-out training subjects.
    """
    recipe = Recipe.read(recipe)
    corpus = corpus if isinstance(corpus, Corpus) else Corpus.read(corpus)
    training = [found for found in corpus.recordings if found.split in (None, "train")]
    if len(training) < len(corpus.recordings):
        log.info("Training on the %d recordings of the train split.", len(training))
    try:
        return fit_recordings(recipe, training, Store(training))
    except InputError as error:
        raise about(corpus, error) from error


def about(corpus: Corpus, error: InputError) -> InputError:
    """Return the error, naming the corpus if it names no other file."""
    paths = {str(source.path) for found in corpus.recordings for source in found.sources.values()}
    named = str(error).partition(": ")[0] in paths | {str(corpus.path)}
    return InputError(str(error) if named else f"{corpus.path}: {error}")


def fingerprints(recording: Recording) -> dict[str, str]:
    """Return short hashes of a recording's subject and files, each with what it stands for."""
    marks: dict[object, str] = {recording.subject: f"the subject '{recording.subject}'"}
    for source in recording.sources.values():
        marks[source_digest(source), source.channel, source.face] = f"the file {source.path}"
    return {hashlib.sha256(repr(mark).encode()).hexdigest()[:12]: t for mark, t in marks.items()}


def targets_of(recipe: Recipe, recordings: Sequence[Recording]) -> list[str]:
    """Return what the recipe will estimate."""
    rated = list(dict.fromkeys(target for found in recordings for target in found.ratings))
    if not rated:
        raise InputError(
            "There are no ratings to train on. Add a `ratings` column, or `arousal` and `valence`."
        )
    for target in recipe.targets:
        if target not in rated:
            raise unknown("rated target", target, rated)
    targets = list(recipe.targets or rated)
    for target in targets:
        if target in _RESERVED or (target.endswith("_sd") and target[:-3] in targets):
            raise InputError(f"A trace has its own column '{target}'. Rename that target.")
    return targets


def fit_recordings(
    recipe: Recipe,
    recordings: Sequence[Recording],
    store: Store,
    tune_on: Collection[Recording] = (),
) -> Model:
    """Fit on the rated ones among some recordings, choosing settings on `tune_on` if given."""
    targets = targets_of(recipe, recordings)
    rated = [found for found in recordings if any(len(rated_values(found, t)) for t in targets)]
    if len(rated) + len(tune_on) < 2:
        raise InputError(
            "Training needs two or more rated recordings, since errors are measured on one that "
            "is held out. Add some, or cut this one into parts."
        )
    sensors = dict.fromkeys(sensor_name(name, targets) for r in rated for name in r.sources)
    rate = exact_rate(recipe.rate) if recipe.rate else _natural_rate(rated, store)
    trainer = Trainer(store, [*rated, *tune_on], rate, frozenset(tune_on))
    fused, channels, prior = {}, {}, {}
    for target in targets:
        fused[target], channels[target] = _fit_target(trainer, recipe.for_sensors(sensors), target)
        values = np.concatenate([rated_values(found, target) for found in rated])
        prior[target] = (float(values.mean()), float(values.std()))
    trained_on = frozenset(mark for found in trainer.recordings for mark in fingerprints(found))
    provenance = Provenance(recipe.name, recipe.text, prior, recipe.description, trained_on)
    return Model(Outputs(rate, fused, channels), provenance)


def _natural_rate(recordings: Sequence[Recording], store: Store) -> Fraction:
    """Return the ratings' usual rate, or the tables' if that is lower and there is nothing else."""
    ratings = (rating for found in recordings for rating in found.ratings.values())
    rates = Counter(rating.rate for rating in ratings if isinstance(rating, Signal))
    rate = rates.most_common(1)[0][0] if rates else CLIP_RATE
    sources = {name for found in recordings for name in found.sources}
    if all(name.startswith(TABLE_PREFIX) for name in sources):
        rate = min(rate, max(store.layout(Input(name), recordings).rate for name in sources))
    return min(max(rate, SLOWEST_RATE), FASTEST_RATE)


def _fit_target(trainer: Trainer, recipe: Recipe, target: str) -> tuple[Node, Join]:
    """Return the fused estimate and its channels. A channel without evidence is left out."""
    grown: dict[str, list[Branch]] = {}
    absent = None
    for name, channel in recipe.channels.items():
        try:
            inputs = {
                source: grown[source]
                if source in grown
                else [Branch(trainer.sensor(source, target))]
                for source in channel.inputs
            }
            start = trainer.joins(inputs, False) if len(inputs) > 1 else inputs[channel.inputs[0]]
            grown[name] = trainer.grow(name, channel, start, target)
        except AbsentSensorError as error:
            absent = absent or error
            if len(recipe.fusion.inputs) > 1:
                log.warning("The channel '%s' is left out. %s", name, error)
    inputs = {name: grown[name] for name in recipe.fusion.inputs if name in grown}
    if not inputs:
        raise absent or InputError("Fusion takes channels, not sensors. Name some in its `input`.")
    joins = trainer.joins(inputs, estimates_only=True)
    fused, *undecided = trainer.grow("fusion", recipe.fusion, joins, target)
    columns = trainer.store.layout(fused.node, trainer.recordings).columns
    if undecided or columns != ("estimate", "sd"):
        raise InputError("Fusion must end in a stage that gives an sd, such as 'kalman'.")
    used = {node.key for node in upstream([fused.node])}
    return fused.node, next(
        b.node for b in joins if isinstance(b.node, Join) and b.node.key in used
    )
