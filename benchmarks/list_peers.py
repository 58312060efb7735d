"""The recommenders that answer a list task: the service, counting, and the library implicit.

Each is told how many rows of the task's log have happened, is sometimes trained, and answers questions.
"""

import warnings
from collections import defaultdict

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

from benchmarks.list_tasks import Question, Task
from benchmarks.logs import DAY
from tests.support.server import Server

COUNTED_DAYS = 1, 3, 10, 30, 100, np.inf
IMPLICIT_SETTINGS = (
    ("AlternatingLeastSquares", {"factors": 32, "regularization": 10.0, "alpha": 2.0}),
    ("AlternatingLeastSquares", {"factors": 64, "regularization": 20.0, "alpha": 10.0}),
    ("AlternatingLeastSquares", {"factors": 128, "regularization": 100.0, "alpha": 5.0}),
    ("CosineRecommender", {"K": 100}),
    ("BM25Recommender", {"K": 100}),
)
_BATCH = 10_000


class Service:
    """Nextpick with no settings, over HTTP. After a rejected retrain the earlier version answers, as on a site."""

    def __init__(self, task: Task, server: Server, items: list[dict]) -> None:
        self._task, self._server, self._told, self.rejected = task, server, 0, 0
        self._path, value = ("/ratings", "rating") if "rating" in task.log.columns else ("/events", "type")
        self._rows = task.log.select("user_id", "item_id", value, timestamp=(pl.col("time") * 1000).round().cast(int))
        for first in range(0, len(items), _BATCH):
            server.call("POST", "/items", items[first : first + _BATCH])

    def advance(self, rows: int) -> None:
        for part in self._rows[self._told : rows].iter_slices(_BATCH):
            self._server.call("POST", self._path, part.to_dicts())
        self._told = rows

    def train(self) -> None:
        job = self._server.call("POST", "/admin/retrain", {}, wait="true")
        assert job["status"] in ("succeeded", "rejected"), job
        self.rejected += job["status"] == "rejected"

    def answer(self, question: Question) -> list[str]:
        task, history = self._task, [{"item_id": item} for item in question.history]
        options = {"include_seen": task.include_seen, "candidates": task.candidates, "scenario": task.scenario}
        body = {"n": task.n, "user_id": question.user, "history": history} | options
        reply = self._server.call("POST", "/recommendations", {name: value for name, value in body.items() if value})
        return [entry["item_id"] for entry in reply["items"]]


class _InProcess:
    """Follows each user's history, and turns a subclass's `scores` into a list."""

    def __init__(self, task: Task) -> None:
        self.task, self.told = task, 0
        self._ids = list(dict.fromkeys([*task.log["item_id"].unique(maintain_order=True), *(task.candidates or ())]))
        self._numbers = {item: number for number, item in enumerate(self._ids)}
        self.n_items = len(self._ids)
        self.items = task.log["item_id"].cast(pl.Enum(self._ids)).to_physical().to_numpy().astype(np.int32)
        self.liked = task.log["liked"].to_numpy()
        self._rows_of: dict[str, list[int]] = defaultdict(list)

    def advance(self, rows: int) -> None:
        for row, user in enumerate(self.task.log["user_id"][self.told : rows], self.told):
            self._rows_of[user].append(row)
        self.told = rows

    def train(self) -> None:
        pass

    def scores(self, likes: np.ndarray) -> np.ndarray:
        """Score every item for someone who has liked those, oldest first."""
        raise NotImplementedError

    def answer(self, question: Question) -> list[str]:
        if question.user:
            rows = self._rows_of[question.user]
            met, likes = self.items[rows], self.items[rows][self.liked[rows]]
        else:
            met = likes = np.array([self._numbers[item] for item in question.history if item in self._numbers], int)
        scores, n = self.scores(likes), self.task.n
        if self.task.candidates:
            return sorted(self.task.candidates, key=lambda item: -scores[self._numbers[item]])[:n]
        if not self.task.include_seen:
            scores[met] = -np.inf
        best = np.argpartition(-scores, n)[:n]
        return [self._ids[item] for item in best[np.argsort(-scores[best], kind="stable")]]


class Counting(_InProcess):
    """The most liked items of the last `days`. Where repeats count, the user's most frequent and latest come first."""

    def __init__(self, task: Task, days: float) -> None:
        super().__init__(task)
        self._span, self._oldest = days * DAY, 0
        self._times, self._counts = task.log["time"].to_numpy(), np.zeros(self.n_items)

    def advance(self, rows: int) -> None:
        oldest = int(self._times.searchsorted(self._times[rows - 1] - self._span))
        for some, sign in (slice(self.told, rows), 1), (slice(self._oldest, oldest), -1):
            np.add.at(self._counts, self.items[some][self.liked[some]], sign)
        self._oldest = oldest
        super().advance(rows)

    def scores(self, likes: np.ndarray) -> np.ndarray:
        scores = self._counts / (self.told + 1)
        if self.task.include_seen:
            scores[likes] = np.arange(len(likes)) / max(len(likes), 1)
            np.add.at(scores, likes, 1)
        return scores


class Implicit(_InProcess):
    """One of implicit's models, fitted to the likes. A user's new likes count at once, and popularity breaks ties."""

    def __init__(self, task: Task, model: str, settings: dict) -> None:
        super().__init__(task)
        self._name, self._settings = model, settings
        self._users = task.log["user_id"].rank("dense").to_numpy()

    def train(self) -> None:
        from implicit import nearest_neighbours
        from implicit.cpu.als import AlternatingLeastSquares
        from implicit.utils import ParameterWarning

        rows = np.flatnonzero(self.liked[: self.told])
        likes = self._matrix(self._users[rows], self.items[rows])
        self._popularity = likes.getnnz(axis=0) / likes.nnz
        if self._name == AlternatingLeastSquares.__name__:
            self._model = AlternatingLeastSquares(random_state=0, **self._settings)
        else:
            self._model = getattr(nearest_neighbours, self._name)(**self._settings)
        with warnings.catch_warnings(action="ignore", category=ParameterWarning):  # about its own weighted matrix
            self._model.fit(likes, show_progress=False)

    def scores(self, likes: np.ndarray) -> np.ndarray:
        row, model = self._matrix(np.zeros_like(likes), likes), self._model
        if hasattr(model, "similarity"):
            scores = (row @ model.similarity).toarray()[0]
        else:
            scores = model.item_factors @ model.recalculate_user(0, row)
        return scores + 1e-9 * self._popularity

    def _matrix(self, users: np.ndarray, items: np.ndarray) -> csr_matrix:
        shape = int(users.max(initial=0)) + 1, self.n_items
        return csr_matrix((np.ones(len(items), np.float32), (users, items)), shape).sign()
