"""What a model is: frozen settings whose `fit` returns an immutable scorer."""

from abc import ABC, abstractmethod
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from app.data.arrays import Floats, Mask, Numbers, Stored, Times
from app.data.dataset import UNKNOWN, Dataset
from app.data.sparse import Sparse
from app.models.context import FitContext

Seed = Annotated[int, Field(ge=0, le=2**32 - 1, description="Fixes every random choice.")]


class Scorer(Stored, ABC):
    """A fitted model. `data` is always the dataset that it was fitted on, or folded in with."""

    @property
    def predicts(self) -> bool:
        """Whether `predict` gives ratings. Every scorer can rank."""
        return False

    @property
    def knows_cold_users(self) -> bool:
        """Whether its answer for a user with no ratings is better than the baseline's."""
        return False

    @property
    def knows_cold_items(self) -> bool:
        """Whether its answer for an item with no ratings is better than the baseline's."""
        return False

    @property
    def neighbor_table(self) -> Sparse | None:
        """A table from each item to those like it, if the model has one. It is what pushes dislikes away."""
        return None

    def places_items(self, data: Dataset, items: Numbers) -> Mask:
        """Which of these unrated items it can tell from any other. `data` is the dataset that it was fitted on."""
        return np.asarray((items != UNKNOWN) & self.knows_cold_items)

    @abstractmethod
    def fold_in(self, data: Dataset) -> Self:
        """The same model for other users: the item side stays, and the user side is worked out from `data`."""

    def predict(self, data: Dataset, users: Numbers, items: Numbers, at: Times) -> Floats:
        """Each pair's rating, not yet clipped. A NaN in `at` means now: the user's next rating."""
        raise NotImplementedError

    def scores(self, data: Dataset, user: int) -> Floats:
        """A ranking score for every item; −∞ where it has none. The caller must not change the array."""
        items = np.arange(data.n_items, dtype=np.int32)
        return self.predict(data, np.full_like(items, user), items, np.full(data.n_items, np.nan))

    def similar(self, item: int) -> Floats | None:
        """Every item's likeness to this one, −∞ where unknown; None from a model with no notion of likeness."""
        return None

    def taste_vectors(self, items: Numbers) -> Floats | None:
        """One row per item, such that alike items point the same way; None from a model that has no such rows."""
        return None

    def without(self, users: Numbers) -> Self:
        """The model with the users of those rows erased. Only one that reads other users' histories need change."""
        return self

    def explain(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        """The user's own items, and a matrix of what each (columns) adds to the score of each of `items` (rows)."""
        return np.empty(0, np.int32), np.empty((len(items), 0), np.float32)

    def explain_rating(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        """The same for `predict`, where that differs from the ranking score."""
        return self.explain(data, user, items)


class ModelConfig(BaseModel, ABC):
    """A model's settings. Its scorer makes lists; one that also predicts ratings derives from `RatingModel`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True, defer_build=True)

    predicts_ratings: ClassVar[bool] = False
    needs_ratings: ClassVar[bool] = False  # it cannot be fitted on events alone
    needs_text: ClassVar[bool] = False

    @abstractmethod
    def fit(self, data: Dataset, context: FitContext) -> Scorer: ...

    def for_refit(self, data: Dataset) -> Self:
        """Return the settings for the frequent runs between two selections: cheaper ones, where that loses little."""
        return self


class RatingModel(ModelConfig, ABC):
    """The settings of a model whose scorer has `predict`."""

    predicts_ratings: ClassVar[bool] = True
    needs_ratings: ClassVar[bool] = True
