"""Growing a recipe's channels into fitted nodes.

One rule prevents leaks between stages: in training, a regressor's output for a recording comes
from weights that were fitted without that recording's subject.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from emotrace.corpus import Recording
from emotrace.errors import AbsentSensorError, InputError
from emotrace.io.source import TABLE_PREFIX
from emotrace.model.ratings import ratings_at
from emotrace.model.search import explore, search
from emotrace.recipe import Channel, StageChoice
from emotrace.recipe.choice import MOST_CANDIDATES
from emotrace.runner.graph import Input, Join, Node, Step, apply, estimates, sensors_of
from emotrace.runner.store import Signals, Store
from emotrace.stage import Learner, Regressor, Stage, Training


@dataclass(frozen=True)
class Branch:
    """A node, and the listed settings that led to it and are not yet decided."""

    node: Node
    choices: Mapping[str, Any] = field(default_factory=dict)


@dataclass
class Trainer:
    """Fits nodes on one set of recordings."""

    store: Store
    recordings: Sequence[Recording]
    rate: Fraction
    tune_on: Collection[Recording] = ()
    """Recordings that settings are chosen on, instead of inner folds. See `_data`."""
    _held_out: dict[str, Callable[[], Signals]] = field(default_factory=dict)
    _learned: dict[tuple[Stage, str], Step] = field(default_factory=dict)

    def sensor(self, name: str, target: str) -> Input:
        """Return the input for a sensor, preferring a table that is meant for this target."""
        own = f"{name}.{target}"
        node = Input(own if any(own in found.sources for found in self.recordings) else name)
        layout = self.store.layout(node, self.recordings)
        return Input(node.sensor, layout.columns) if name.startswith(TABLE_PREFIX) else node

    def join(self, branches: Mapping[str, Branch], estimates_only: bool = False) -> Branch:
        """Put named branches side by side at the recipe's rate."""
        columns = []
        for name, branch in branches.items():
            names = self.store.layout(branch.node, self.recordings).columns
            if estimates_only and len(names) != 1:
                raise InputError(
                    f"The channel '{name}' has {len(names)} columns, and fusion takes one from "
                    "each. End it with a regressor such as 'arx' or 'svr'."
                )
            prefix = f"{name.removeprefix(TABLE_PREFIX)}." * (len(branches) > 1)
            columns.append((name,) if estimates_only else tuple(prefix + n for n in names))
        nodes = tuple(branch.node for branch in branches.values())
        choices = {k: v for branch in branches.values() for k, v in branch.choices.items()}
        return Branch(Join(nodes, self.rate, tuple(columns)), choices)

    def joins(self, inputs: Mapping[str, list[Branch]], estimates_only: bool) -> list[Branch]:
        """Join every combination of the inputs' undecided branches."""
        _check_count(math.prod(map(len, inputs.values())))
        rows = (dict(zip(inputs, row, strict=True)) for row in product(*inputs.values()))
        return [self.join(row, estimates_only) for row in rows]

    def grow(self, name: str, channel: Channel, start: list[Branch], target: str) -> list[Branch]:
        """Fit a chain of stages. Lists fan out into branches, until a regressor picks one."""
        branches = start
        for choice in channel.stages:
            self._check_input(choice, branches[0].node)
            candidates = choice.candidates(target, float(self.rate))
            listed = [key for key, values in choice.options(target).items() if len(values) > 1]
            if regressors := [stage for stage in candidates if isinstance(stage, Regressor)]:
                branches = [self._regress(regressors, listed, branches, channel, target)]
                continue
            _check_count(len(branches) * len(candidates))
            branches = [
                Branch(
                    self._step(stage, branch.node),
                    {**branch.choices}
                    | {f"{name}.{choice.name}.{key}": getattr(stage, key) for key in listed},
                )
                for branch, stage in product(branches, candidates)
            ]
        return branches

    def signals(self, node: Node) -> Signals:
        """Return a node's output for each recording, as later stages may see it in training."""
        if node.key in self._held_out:
            return self._held_out[node.key]()
        if isinstance(node, Input) or not estimates(node):
            return self.store.signals(node, self.recordings)
        inputs = [self.signals(source) for source in node.inputs]
        return [apply(node, signals) for signals in zip(*inputs, strict=True)]

    def _check_input(self, choice: StageChoice, node: Node) -> None:
        takes = choice.kind.takes
        raw = node.bulky or isinstance(node, Input)
        if takes in ("audio", "video") and not (raw and sensors_of(node) == [takes]):
            raise InputError(
                f"The stage '{choice.name}' takes raw {takes}. Start a channel on {takes} with it."
            )
        if not takes and isinstance(node, Input) and node.sensor in ("audio", "video"):
            raise InputError(
                f"The stage '{choice.name}' takes features, not raw {node.sensor}. "
                "Put a stage that extracts some before it."
            )

    def _step(self, stage: Stage, source: Node) -> Step:
        if not isinstance(stage, Learner):
            return Step(stage, source)
        if (stage, source.key) not in self._learned:
            data, _ = self._data(source, None)
            weights = stage.fit(self._fitted_part(data))
            self._learned[stage, source.key] = Step(stage, source, weights)
        return self._learned[stage, source.key]

    def _data(self, node: Node, target: str | None) -> tuple[Training, list[int]]:
        """Return the recordings that have this input, and their positions among all.

        With `tune_on`, those recordings are the one fold. Only they get held-out estimates, so a
        stage that is fitted on estimates is fitted on them, as in the papers.
        """
        signals = {n: signal for n, signal in enumerate(self.signals(node)) if signal}
        recordings = [self.recordings[position] for position in signals]
        inputs = list(signals.values())
        pairs = zip(recordings, inputs, strict=True)
        ratings = [ratings_at(found, target, rows) for found, rows in pairs] if target else []
        usable = (~np.isnan(rows.values).reshape(len(rows), -1).all(axis=1) for rows in inputs)
        if target:
            usable = (seen & ~np.isnan(rated) for seen, rated in zip(usable, ratings, strict=True))
        if not any(rows.any() for rows in usable):
            raise AbsentSensorError(
                f"No training recording has evidence from {', '.join(sensors_of(node))} at a time "
                "that is rated. Run `emotrace check` on the corpus, and look at its clocks."
            )
        fold = [n for n, found in enumerate(recordings) if found in self.tune_on]
        subjects = [found.subject for found in recordings]
        return Training(inputs, subjects, ratings, [fold] if fold else ()), list(signals)

    @staticmethod
    def _fitted_part(data: Training) -> Training:
        return data.subset(next(data.splits())[0]) if data.folds else data

    def _at_rate(self, branch: Branch) -> Branch:
        if isinstance(branch.node, Join):
            return branch
        return self.join({"": branch})

    def _regress(
        self,
        candidates: list[Regressor],
        listed: list[str],
        branches: list[Branch],
        channel: Channel,
        target: str,
    ) -> Branch:
        branches = [self._at_rate(branch) for branch in branches]
        widths = [len(self.store.layout(b.node, self.recordings).columns) for b in branches]
        limit = max(channel.widest, min(widths))
        branches = [b for b, width in zip(branches, widths, strict=True) if width <= limit]
        stage, source, trials = candidates[0], branches[0].node, []
        if len(candidates) > 1 or len(branches) > 1:
            outcomes = explore(
                [branch.choices for branch in branches],
                lambda index: search(candidates, self._data(branches[index].node, target)[0]),
                channel.stepwise,
            )
            for index, outcome in outcomes.items():
                trials += [{**branches[index].choices, **t} for t in outcome.trials(listed)]
            best = max(outcomes, key=lambda index: outcomes[index].score)
            stage, source = outcomes[best].stage, branches[best].node
        data, positions = self._data(source, target)
        step = Step(stage, source, stage.fit(self._fitted_part(data)), trials)
        self._held_out[step.key] = cache(partial(self._cross_fit, stage, data, positions))
        return Branch(step)

    def _cross_fit(self, stage: Regressor, data: Training, positions: Sequence[int]) -> Signals:
        (outputs,) = type(stage).held_out([stage], data)
        layout = stage.describe(data.layout)
        signals: Signals = [None] * len(self.recordings)
        for _, fold in data.splits():
            for index in fold:
                signals[positions[index]] = layout.signal(outputs[index])
        return signals


def _check_count(branches: int) -> None:
    if branches > MOST_CANDIDATES:
        raise InputError(f"The recipe's lists give over {MOST_CANDIDATES:,} inputs. Shorten them.")
