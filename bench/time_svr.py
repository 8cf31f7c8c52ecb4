"""Support vector regression along six costs, against scikit-learn's LinearSVR (liblinear)."""

from collections.abc import Iterator

import numpy as np
from sklearn.svm import LinearSVR

from bench.harness import Comparison, best_time, speech
from emotrace.dsp.moments import self_normalised
from emotrace.regress.svr import Svr
from emotrace.signal import Array, Signal
from emotrace.speech.mfcc import Mfcc
from emotrace.stage import Training
from emotrace.transform.pool import Pool

CANDIDATES = [Svr(c) for c in (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1)]


def along_costs(label: str, features: Signal) -> Comparison:
    """The ratings are synthetic: a random mix of the features, plus as much noise."""
    rng = np.random.default_rng(0)
    scores = self_normalised(features.values).astype(np.float64)
    mix = scores @ rng.standard_normal(scores.shape[1])
    ratings = 0.2 * (mix / mix.std() + rng.standard_normal(len(mix)))

    def ours() -> list[Array]:
        fits = Svr.fit_many(CANDIDATES, Training([features], [""], [ratings]))
        return [np.append(fit["slope"], fit["bias"]) for fit in fits]

    def peer(tol: float = 1e-4) -> list[Array]:
        # The primal solver is liblinear's faster one here.
        settings = {"loss": "squared_epsilon_insensitive", "dual": False, "tol": tol}
        models = (LinearSVR(C=svr.c, epsilon=svr.epsilon, **settings) for svr in CANDIDATES)
        fits = [model.fit(scores, ratings) for model in models]
        return [np.append(fit.coef_, fit.intercept_) for fit in fits]

    pairs = zip(ours(), peer(tol=1e-8), strict=True)
    gap = max(np.linalg.norm(found - exact) / np.linalg.norm(exact) for found, exact in pairs)
    return Comparison(
        f"SVR at six costs, {label}",
        best_time(ours),
        "scikit-learn LinearSVR",
        best_time(peer, 2, warm=False),
        f"relative gap in weights {gap:.0e} with the peer at tol=1e-8; timed at its default",
    )


def compare() -> Iterator[Comparison]:
    for label, seconds in ("67,500 x 88", 2700), ("7,500 x 88 (5 min)", 300), ("75 x 88 (3 s)", 3):
        sound = speech(seconds, "crema-d" if seconds > 300 else "emodb")
        features = Pool(4.0, ("mean", "sd"), ahead=0.5).apply(Mfcc(cepstra=22).apply(sound))
        yield along_costs(label, features)
