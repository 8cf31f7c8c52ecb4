"""Choosing among a regressor's listed settings, on held-out training subjects."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from emotrace.metrics.scores import ccc_with_gaps
from emotrace.progress import progress
from emotrace.stage import Regressor, Training


@dataclass(frozen=True)
class Outcome:
    """The best candidate on one input, and how every one that was tried scored."""

    stage: Regressor
    scores: Mapping[Regressor, float]

    @property
    def score(self) -> float:
        """The best candidate's held-out CCC."""
        return self.scores[self.stage]

    def trials(self, listed: Sequence[str]) -> list[dict[str, Any]]:
        """Return each candidate's listed settings with its score."""
        return [
            {key: value for key, value in asdict(stage).items() if key in listed}
            | {"ccc": round(score, 5) if math.isfinite(score) else None}
            for stage, score in self.scores.items()
        ]


def search(candidates: Sequence[Regressor], data: Training) -> Outcome:
    """Score candidates by joined CCC."""
    kind = type(candidates[0])
    ratings = np.concatenate(data.ratings)
    held_out = {position for _, fold in data.splits() for position in fold}
    scored = np.repeat(
        [position in held_out for position in range(len(data.inputs))],
        [len(signal) for signal in data.inputs],
    )
    ratings[~scored] = np.nan
    scores: dict[Regressor, float] = {}

    def score(stages: Sequence[Regressor]) -> list[float]:
        new = [stage for stage in stages if stage not in scores]
        estimates = progress(kind.screen(new, data), "Searching", len(new)) if new else ()
        for stage, estimate in zip(new, estimates, strict=True):
            scores[stage] = ccc_with_gaps(estimate, ratings)
        return [scores[stage] for stage in stages]

    suited = [candidate for candidate in candidates if candidate.suits(data)]
    return Outcome(kind.choose(suited or candidates, score), scores)


def explore(
    inputs: Sequence[Mapping[str, Any]], outcome_on: Callable[[int], Outcome], stepwise: bool
) -> dict[int, Outcome]:
    """Try a regressor's possible inputs, each known by the settings that led to it.

    A stepwise search starts at the first, and moves to the best input that differs in one
    setting until none is better.
    """
    outcomes: dict[int, Outcome] = {}
    wanted: Sequence[int] = [0] if stepwise else range(len(inputs))
    while wanted:
        outcomes |= {index: outcome_on(index) for index in wanted}
        best = inputs[max(outcomes, key=lambda index: outcomes[index].score)]
        wanted = [
            index
            for index, choices in enumerate(inputs)
            if index not in outcomes and sum(choices[key] != best[key] for key in best) <= 1
        ]
    return outcomes
