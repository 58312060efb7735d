"""Every model beside its peers, at equal settings, on nine tenths of MovieLens 1M."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.report import Row

AXIS = "times as fast as the peer"

_SPREAD = 1.117  # the standard deviation of MovieLens 1M's ratings
_QUIET, _SEEDED = {"verbose": False}, {"random_state": 0}
_SLOW_TO_TEST = "user_knn", "slope_one"  # Surprise would take minutes over all the held-out ratings
_SCALED_EPOCHS = 2  # Surprise's SVD++ takes minutes, so unless asked to be thorough a tenth of it is timed


def _sgd(factors: int, rate: float, start: float) -> dict:
    """A peer's settings, which are in stars, as ours, which are in standard deviations. All use the penalty 0.02."""
    scaled = {"learning_rate": rate * _SPREAD, "regularization": 0.02 / _SPREAD, "initial_spread": start / _SPREAD**0.5}
    return {"factors": factors, "epochs": 20, "decay": 1.0, **scaled}


# Our model and settings, then each peer and its settings.
COMPARISONS = [
    ("baseline", {}, [("surprise", {"model": "BaselineOnly", **_QUIET})]),
    ("bias_svd", _sgd(100, 0.005, 0.1), [("surprise", {"model": "SVD", **_SEEDED})]),
    ("bias_svd", _sgd(100, 0.005, 0.01), [("cornac", {"k": 100, "max_iter": 20, "learning_rate": 0.005})]),
    ("svdpp", _sgd(20, 0.007, 0.1), [("surprise", {"model": "SVDpp", **_SEEDED})]),
    ("funk_svd", _sgd(100, 0.005, 0.1), [("surprise", {"model": "SVD", "biased": False, **_SEEDED})]),
    ("item_knn", {"top_k": 500, "neighbors": 20, "list_neighbors": 0}, [("lenskit", {"save_nbrs": 500})]),
    ("user_knn", {}, [("surprise", {"model": "KNNWithMeans", "sim_options": {"name": "pearson"}, **_QUIET})]),
    ("slope_one", {}, [("surprise", {"model": "SlopeOne"})]),
    ("nmf", {"factors": 15, "epochs": 50}, [("surprise", {"model": "NMF", **_SEEDED})]),
    (
        "als",
        {"factors": 50, "epochs": 15},
        [("cmfrec", {"k": 50, "niter": 15, "scale_lam": True, "lambda_": 0.06, "finalize_chol": False})],
    ),
    (
        "ials",
        {"factors": 64, "epochs": 15, "liked_only": True},
        [("implicit", {"factors": 64, "iterations": 15, "regularization": 20.0, "alpha": 2.0, "liked_only": True})],
    ),
    ("bayes_mf", {"factors": 31, "epochs": 100}, [("myfm", {"rank": 31, "sweeps": 100})]),
    *((model, {}, []) for model in ("svd", "pmf", "time_svdpp")),
]


def _fit(python: str, arrays: Path, library: str, settings: dict, tested: int) -> dict:
    script = Path(__file__).with_name("contenders.py")
    command = [python, script, arrays, library, json.dumps(settings), str(tested)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{library} failed:\n{done.stderr[-2000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def run(options, scratch: Path) -> Iterator[Row]:
    train, test = datasets.random_split(datasets.ratings(options.data))
    parts = {"train": train, "test": test.sample(fraction=1, shuffle=True, seed=0)}
    arrays = scratch / "arrays.npz"
    np.savez(arrays, **{f"{name}_{c}": parts[name][c].to_numpy() for name in parts for c in ("user", "item", "rating")})
    for model, settings, peers in COMPARISONS:
        if not options.wants(model):
            continue
        tested = 10_000 if model in _SLOW_TO_TEST else len(test)
        ours = _fit(sys.executable, arrays, "nextpick", {"model": model, **settings}, tested)
        for library, peer_settings in (options.peers and peers) or [(None, {})]:
            cells = {"Model": f"`{model}`", **_cells(ours, ""), "Peer": library or "none"}
            if not library:
                yield Row(cells | dict.fromkeys([*_cells(ours, "Its "), "Ratio"], ""))
                continue
            scaled = peer_settings.get("model") == "SVDpp" and not options.thorough
            shortened = {"n_epochs": _SCALED_EPOCHS} if scaled else {}
            peer = _fit(options.peers, arrays, library, peer_settings | shortened, tested)
            if scaled:
                peer |= {"seconds": peer["seconds"] * settings["epochs"] / _SCALED_EPOCHS, "accuracy": None}
            ratio = peer["seconds"] / ours["seconds"]
            yield Row(cells | _cells(peer, "Its ") | {"Ratio": f"{ratio:.1f}"}, f"{model} / {library}", ratio)


def _cells(result: dict, whose: str) -> dict[str, str]:
    return {
        f"{whose}seconds".capitalize(): f"{result['seconds']:.3g}",
        f"{whose}accuracy".capitalize(): f"{result['accuracy']:.4f}" if result["accuracy"] else "",
        f"{whose}MB": f"{result['peak'] / 1e6:.0f}",
    }
