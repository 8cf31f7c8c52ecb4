"""Sparse coding of MFCC frames against SPAMS."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import spams

from bench.harness import Comparison, best_time, speech
from emotrace.dsp.dictionary import BATCH, learn_atoms, unit_rows
from emotrace.dsp.kernels import THREADS
from emotrace.dsp.lars import Lasso
from emotrace.dsp.moments import self_normalised
from emotrace.signal import Array, Signal
from emotrace.speech.mfcc import Mfcc
from emotrace.stage import Training, Weights
from emotrace.transform.sparse import SparseCode

STAGE = SparseCode(atoms=512)
SETTINGS = {"lambda1": STAGE.penalty, "numThreads": THREADS}


def objectives(frames: Array, atoms: Array, codes: Array) -> Array:
    errors = frames - codes.astype(np.float64) @ atoms
    return (errors**2).sum(axis=1) / 2 + STAGE.penalty * np.abs(codes).sum(axis=1)


def encoding(label: str, cepstra: Signal, weights: Weights) -> Comparison:
    """Time the whole stage, scaling and dense output included, against the peer's solver alone."""
    frames = unit_rows((cepstra.values - weights["mean"]) / weights["scale"])
    atoms = weights["atoms"]
    ours = partial(STAGE.apply, cepstra, weights)
    peer = partial(spams.lasso, frames.T, D=atoms.T, **SETTINGS)
    # The peer is timed in single precision, its fastest, and trusted in double, its most exact.
    exact = spams.lasso(frames.T.astype(np.float64), D=atoms.T.astype(np.float64), **SETTINGS)
    reached = objectives(frames, atoms, np.subtract(*np.hsplit(ours().values, 2)))
    gap = np.abs(reached - objectives(frames, atoms, exact.T.toarray())).max()
    return Comparison(
        f"Sparse codes, 512 atoms, {label}",
        best_time(ours),
        "SPAMS lasso",
        best_time(peer, 3),
        f"every frame's objective within {gap:.0e}",
    )


def learning(label: str, frames: Array, unseen: Array, batches: int) -> Comparison:
    """Time the peer, and the fewest of our batches, in eighths, that match it on unseen frames."""

    def loss(atoms: Array) -> float:
        codes = Lasso(atoms, STAGE.penalty).encode(unseen).dense(len(atoms))
        return float(objectives(unseen, atoms, codes).mean())

    def ours(count: int) -> Array:
        return learn_atoms(frames, size, STAGE.penalty, count, np.random.default_rng(0))

    size = min(STAGE.atoms, len(frames) // 4)
    peer = partial(
        spams.trainDL, frames.T, K=size, iter=batches, batchsize=BATCH, verbose=False, **SETTINGS
    )
    goal = loss(peer().T)
    for count in (batches * eighths // 8 for eighths in range(4, 17)):
        if (reached := loss(ours(count))) <= goal:
            break
    return Comparison(
        f"Dictionary of {size} atoms, {label}",
        best_time(partial(ours, count), 3, warm=False),
        "SPAMS trainDL",
        best_time(peer, 2, warm=False),
        f"held-out objective {reached:.4f} in {count} batches; peer {goal:.4f} in {batches}",
    )


def compare() -> Iterator[Comparison]:
    cepstra = Mfcc().apply(speech(400))
    long, short = (cepstra.layout.signal(cepstra.values[:rows]) for rows in (30_000, 300))
    weights = STAGE.fit(Training([long], [""]))
    yield encoding("5 min", long, weights)
    yield encoding("3 s", short, weights)

    frames = unit_rows(self_normalised(cepstra.values))
    yield learning("5 min", frames[:30_000], frames[30_000:], STAGE.batches)
    yield learning("3 s", frames[:300], frames[30_000:], 16)
