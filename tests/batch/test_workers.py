import logging
import os
import time
from dataclasses import dataclass

import numpy as np
import pytest

from emotrace import InputError
from emotrace.model.search import search
from emotrace.runner import workers as module
from emotrace.runner.batches import Failure
from emotrace.runner.workers import Workers
from emotrace.stage import Regressor, RowByRow, Training
from tests.synthetic import signal


def troubled(job):
    if job == 20:
        os._exit(1)
    if job == 30:
        raise InputError("thirty.wav: not sound.")
    if job == 40:
        logging.getLogger("emotrace.io").warning("%s is cut short.", "forty.wav")
    return 1 / (job - 10)


def test_errors_and_a_dying_worker_cost_only_their_own_jobs(caplog):
    with Workers(2) as workers:
        outcomes = dict(workers.attempts(troubled, range(100), ""))
        assert list(workers.each(troubled, range(50, 90), "")) == [*map(troubled, range(50, 90))]
        with pytest.raises(InputError, match=r"^thirty\.wav: not sound\.$"):
            list(workers.each(troubled, [29, 30], ""))
        with pytest.raises(RuntimeError, match=r"(?s)in troubled.*ZeroDivisionError"):
            list(workers.each(troubled, [9, 10], ""))
    causes = {job: found.cause for job, found in outcomes.items() if isinstance(found, Failure)}
    assert causes.keys() == {10, 20, 30}
    assert "ZeroDivisionError" in causes[10]
    assert "worker died" in causes[20]
    assert all(outcomes[job] == 1 / (job - 10) for job in range(100) if job not in causes)
    assert "forty.wav is cut short." in caplog.messages


@dataclass(frozen=True)
class Gain(Regressor):
    searched_apart = True

    gain: float
    parent: int

    def fit(self, data):
        assert os.getpid() != self.parent
        return {}

    def open(self, source, weights):
        return RowByRow(lambda rows: self.gain * rows)


def test_candidates_that_share_nothing_go_to_workers():
    inputs = np.random.default_rng(0).standard_normal((2, 500))
    data = Training([signal(row) for row in inputs], ["a", "b"], list(2 * inputs))
    with Workers(2) as workers:
        outcome = search([Gain(gain, os.getpid()) for gain in (1, 2, 4)], data, workers)
    assert list(outcome.scores.values()) == pytest.approx([0.8, 1, 0.8], abs=0.01)


def busy(seconds):
    began = time.process_time()
    while time.process_time() - began < seconds:
        pass
    return os.getpid()


def test_processes_start_only_when_they_pay(monkeypatch):
    monkeypatch.setattr(module, "cores", lambda: 2)
    with Workers() as workers:
        assert set(workers.each(busy, [0.001] * 50, "")) == {os.getpid()}
        first, *_, last = workers.each(busy, [0, 0.6, 0, 0], "", worth=0.2)
    assert first == os.getpid() != last


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"jobs": 0}, "1 or more"),
        ({"jobs": 2, "cluster": "tcp://127.0.0.1:1"}, "either"),
        ({"cluster": " "}, "no address"),
        ({"cluster": "pigeon://loft"}, "no Dask scheduler"),
    ],
)
def test_bad_settings(settings, cause):
    with pytest.raises(InputError, match=cause):
        Workers(**settings)
