"""Fits one model with one library, in a process of its own, and prints the time, accuracy and peak memory.

It runs under the peers' interpreter too, so libraries are imported only where they are used. Each contender
builds its library's own data structure untimed, and returns a `fit` whose result scores pairs.
"""

import json
import re
import statistics
import sys
import time
from pathlib import Path

import numpy as np

THREADS = 2


def nextpick(users, items, ratings, model, **settings):
    from dataclasses import replace

    from threadpoolctl import threadpool_limits

    from app.config import Scale
    from app.data.dataset import Dataset
    from app.data.sparse import Interactions
    from app.models.context import FitContext
    from app.models.registry import configure

    matrix = Interactions.from_pairs((users.max() + 1, items.max() + 1), users, items, ratings)
    config = configure({model: settings})[model]
    threadpool_limits(1, "blas")  # as the service trains: the fit's own threads do the work

    def fit():
        data = Dataset.of(replace(matrix), scale=Scale(1, 5), liked_from=4)  # nothing cached from the fit before
        scorer = config.fit(data, FitContext(THREADS))
        if scorer.predicts:
            return lambda u, i: scorer.predict(data, u, i, np.full(len(u), np.nan))
        return lambda u, i: scorer.scores(data, int(u[0]))[i]

    return fit


def surprise(users, items, ratings, model, **settings):
    import pandas
    import surprise

    frame = pandas.DataFrame({"user": users, "item": items, "rating": ratings})
    train = surprise.Dataset.load_from_df(frame, surprise.Reader(rating_scale=(1, 5))).build_full_trainset()

    def fit():
        fitted = getattr(surprise, model)(**settings).fit(train)
        return lambda u, i: [fitted.predict(*pair).est for pair in zip(u.tolist(), i.tolist(), strict=True)]

    return fit


def cornac(users, items, ratings, **settings):
    import cornac

    train = cornac.data.Dataset.from_uir(list(zip(users.tolist(), items.tolist(), ratings.tolist(), strict=True)))

    def fit():
        fitted = cornac.models.MF(num_threads=THREADS, **settings).fit(train)  # a seed would mean one thread
        return lambda u, i: [fitted.rate(train.uid_map[a], train.iid_map[b]) for a, b in zip(u, i, strict=True)]

    return fit


def lenskit(users, items, ratings, **settings):
    import pandas
    from lenskit.data import ItemList, RecQuery, from_interactions_df
    from lenskit.knn import ItemKNNScorer

    train = from_interactions_df(pandas.DataFrame({"user_id": users, "item_id": items, "rating": ratings}))

    def fit():
        scorer = ItemKNNScorer(**settings)
        scorer.train(train)

        def predict(u, i):
            scores = np.empty(len(u))
            for user in np.unique(u):
                query = RecQuery(user_id=user, history_items=train.user_row(user))
                scores[u == user] = scorer(query, ItemList(item_ids=i[u == user])).scores()
            return np.nan_to_num(scores, nan=ratings.mean())

        return predict

    return fit


def cmfrec(users, items, ratings, **settings):
    import cmfrec
    from scipy.sparse import coo_array

    train = coo_array((ratings, (users, items)))
    return lambda: cmfrec.CMF(nthreads=THREADS, precompute_for_predictions=False, **settings).fit(train).predict


def implicit(users, items, ratings, **settings):
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")  # as its documentation asks
    train = csr_matrix((np.ones_like(ratings), (users, items)))

    def fit():
        model = AlternatingLeastSquares(num_threads=THREADS, random_state=0, **settings)
        model.fit(train, show_progress=False)
        return lambda u, i: model.item_factors[i] @ model.user_factors[u[0]]

    return fit


def myfm(users, items, ratings, rank, sweeps):
    import myfm
    from scipy.sparse import csr_matrix

    groups = [int(users.max()) + 1, int(items.max()) + 1]

    def one_hot(u, i):
        columns = np.column_stack([u, i + groups[0]]).ravel()
        return csr_matrix((np.ones(len(columns)), columns, np.arange(0, len(columns) + 1, 2)), (len(u), sum(groups)))

    train = one_hot(users, items)

    def fit():
        model = myfm.MyFMRegressor(rank=rank)
        model.fit(train, ratings.astype(float), n_iter=sweeps, n_kept_samples=sweeps - 10, group_shapes=groups)
        return lambda u, i: model.predict(one_hot(u, i))

    return fit


def rmse(score, train, test):
    users, items, ratings = test
    return float(np.sqrt(np.mean((np.clip(score(users, items), 1, 5) - ratings) ** 2)))


def ndcg(score, train, test):
    catalogue, discounts, gains = np.arange(train[1].max() + 1, dtype=np.int32), 1 / np.log2(np.arange(2, 12)), []
    for user in np.unique(test[0])[::3]:
        scores, wanted = np.array(score(np.full_like(catalogue, user), catalogue)), test[1][test[0] == user]
        scores[train[1][train[0] == user]] = -np.inf
        gains.append(discounts @ np.isin(np.argsort(-scores)[:10], wanted) / discounts[: len(wanted)].sum())
    return float(np.mean(gains))


def main():
    arrays, library, settings = np.load(sys.argv[1]), sys.argv[2], json.loads(sys.argv[3])
    train, test = ([arrays[f"{part}_{name}"] for name in ("user", "item", "rating")] for part in ("train", "test"))
    measure = rmse
    if settings.pop("liked_only", False):
        train, test, measure = *([column[part[2] >= 4] for column in part] for part in (train, test)), ndcg
    test = [column[: int(sys.argv[4])] for column in test]
    known = np.isin(test[0], train[0]) & np.isin(test[1], train[1])
    fit, times = globals()[library](*train, **settings), []
    while len(times) < 6 and sum(times[library == "nextpick" :]) < 4:
        started = time.perf_counter()
        score = fit()
        times.append(time.perf_counter() - started)
    peak = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    accuracy = measure(score, train, [column[known] for column in test])
    # The first of several fits is left out: it pays for loading compiled code.
    print("\n" + json.dumps({"seconds": statistics.median(times[1:] or times), "accuracy": accuracy, "peak": peak}))


if __name__ == "__main__":
    main()
