"""The default list: `next_item`, `ease`, `ials`, co-occurrence and trends, weighed for each user."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from app.data.arrays import Array, Floats, Numbers, Offsets
from app.data.dataset import Dataset
from app.data.sparse import Sparse, no_entries
from app.kernels.blends.list_blend import blend_scores, blend_shares, mix_profiles, squash
from app.kernels.linear.item_regression import CsrArrays
from app.kernels.neighbors.scoring import table_cells
from app.models.base import ModelConfig, Scorer
from app.models.blends.list_signals import ITEM_TRAITS, PROFILES, USER_TRAITS, Signals
from app.models.context import FitContext
from app.models.factorization.factor_scorer import FactorScorer
from app.models.factorization.ials import IALS
from app.models.linear.ease import EASE, Interest
from app.models.linear.item_regression import Cost
from app.models.linear.next_item import NextItem
from app.models.neighbors.item_graph import ItemGraph
from app.models.neighbors.similarity import cosine_table
from app.models.strength import Strength

# A model's unit brings its scores for a user's best items to about 1.
_UNITS = {"next_item": 250.0, "ease": 80.0, "graph": 60.0, "neighbors": 6.0, "ials": 5.0}
_USUAL_WEIGHTS = {
    **{f"next_item.{name}": weight for name, weight in zip(PROFILES, (0.9, 1.3, 0.7, -0.3, 0), strict=True)},
    **{f"ease.{name}": weight for name, weight in zip(PROFILES, (0.5, 1.3, 0.4, -0.6, 1.1), strict=True)},
    **{f"neighbors.{name}": weight for name, weight in zip(PROFILES, (0.5, 1.0, 0.3, -0.4, 0.6), strict=True)},
    **{f"graph.{name}": weight for name, weight in zip(PROFILES, (1.0, 1.0, 0.3, -0.3, 0.2), strict=True)},
    "ials": 3.0,
    "log_gain": 0.8,
    **dict(zip(ITEM_TRAITS, (0.1, 0, 0.3, 0.1, 0.8, 0), strict=True)),
}
_NEIGHBORS = 100
_UNLIKE = 0.01  # the least cosine between tastes, so that unlike items still rank by their audiences
_EMPTY, _NO_TABLE = np.zeros((0, 0), np.float32), no_entries(0, 0)


@dataclass(frozen=True, eq=False)
class ListBlend(Scorer, tag="ListBlend"):
    """score_i = exp(g) · squash(Σ_table Σ_j input_j · table[j, i] + w · ials_i) + Σ_k w_k · item_trait_ki

    An input is a weighted sum of the user's profiles. Every weight, and g, is linear in the user's traits.
    """

    TABLES: ClassVar = "next_item", "ease", "graph", "neighbors"

    tables: dict[str, Sparse]
    neighbors: Sparse
    ials: FactorScorer | None
    signals: Signals
    units: Floats  # one for each of `names`
    coefficients: Floats  # USER_TRAITS by `names`
    weights: Floats  # users by `names`, units included
    history: tuple[Offsets, Numbers, Floats]  # the users' offsets, their items, and a row of inputs for each table

    @property
    def names(self) -> list[str]:
        """What is weighed, in the order of the columns."""
        return _names(self.tables)

    @property
    def neighbor_table(self) -> Sparse:
        return self.neighbors

    def fold_in(self, data: Dataset) -> Self:
        return self._for(data, self.coefficients, self.ials and self.ials.fold_in(data))

    def reweighed(self, data: Dataset, coefficients: Floats) -> Self:
        """The same models and users under other coefficients."""
        return self._for(data, coefficients, self.ials)

    def _for(self, data: Dataset, coefficients: Floats, ials: FactorScorer | None) -> Self:
        feedback = data.feedback
        weights = self.signals.user_traits(feedback) @ coefficients * self.units
        mixed = mix_profiles(feedback.indptr, self.signals.profiles(feedback), weights, len(self.tables))
        history = feedback.indptr, feedback.columns, mixed
        return type(self)(self.tables, self.neighbors, ials, self.signals, self.units, coefficients, weights, history)

    @cached_property
    def _tables(self) -> tuple[CsrArrays, ...]:
        return tuple(map(attrgetter("arrays"), self.tables.values()))

    @cached_property
    def all_tables(self) -> tuple[CsrArrays, ...]:
        """Each of TABLES, whether or not it is weighed. One that was not fitted is empty."""
        tables = {"neighbors": self.neighbors} | self.tables
        return tuple(tables.get(name, _NO_TABLE).arrays for name in self.TABLES)

    def tastes_of(self, user: int) -> tuple[Floats, Floats, int]:
        """Return the users' and the items' `ials` factors, which may be empty, and the user's row."""
        return (self.ials.user_factors, self.ials.item_factors, user) if self.ials else (_EMPTY, _EMPTY, user)

    def traits_of(self, user: int) -> tuple[Floats, Floats]:
        """Return the item traits, and the user's weight for each."""
        return self.signals.item_traits, self.weights[user, -len(ITEM_TRAITS) :]

    def _span(self, user: int) -> slice:
        return slice(*self.history[0][user : user + 2].tolist())

    def scores(self, data: Dataset, user: int) -> Floats:
        tables, signals, tastes = self._tables, self.signals, self.tastes_of(user)[:2]
        return blend_scores(tables, self.history, tastes, self.weights, signals.item_traits, signals.active, user)

    def explain(self, data: Dataset, user: int, items: Numbers) -> tuple[Numbers, Floats]:
        """The shares add up to the score less its item traits."""
        tables, span = self._tables, self._span(user)
        own, inputs, column = self.history[1][span], self.history[2][:, span].copy(), len(tables) * len(PROFILES)
        tastes = self.ials.explain(data, user, items) if self.ials else (own[:0], _EMPTY)
        weight, log_gain = self.weights[user, column : column + 2].tolist()
        return own, blend_shares(tables, own, inputs, tastes, weight, log_gain, items)

    def evidence(self, user: int, profiles: Floats, items: Numbers) -> Floats:
        """What the weights before g multiply, for distinct items (columns), given the user's columns of profiles."""
        own = self.history[1][self._span(user)]
        rows = [profiles @ table_cells(table.arrays, own, items, table.n_columns) for table in self.tables.values()]
        tastes = self.ials.item_factors[items] @ self.ials.user_factors[user] if self.ials else np.zeros(len(items))
        evidence = np.vstack([*rows, tastes], dtype=np.float32)
        return evidence * self.units[: len(evidence), None]

    def similar(self, item: int) -> Floats:
        """The geometric mean of two cosines: between the items' audiences, and between their taste vectors.

        The first alone favours whatever everyone uses, and the second alone pairs items that share no user.
        """
        span = self.neighbors.span(item)
        others, cosines = self.neighbors.columns[span], self.neighbors.values[span]
        if self.ials:
            cosines = np.sqrt(cosines * np.maximum(self.ials.cosines(item, others), _UNLIKE))
        likeness = np.full(self.neighbors.n_columns, -np.inf, np.float32)
        likeness[others] = cosines
        return likeness

    def taste_vectors(self, items: Numbers) -> Floats | None:
        return self.ials.taste_vectors(items) if self.ials else None


class ListRecipe(ModelConfig):
    """Which models the default list is made of, and their weights. An unknown user gets the popular list."""

    next_item: NextItem | None = NextItem(items=4000, top_k=128)
    ease: EASE | None = EASE(items=4000, top_k=128)
    ials: IALS | None = IALS(factors=48, epochs=6)
    graph: ItemGraph | None = None
    neighbors: bool = Field(False, description="Also score by co-occurrence, which reaches the whole catalogue.")
    weights: dict[str, list[float]] = Field({}, description="For each signal, one coefficient per user trait.")

    def fit(self, data: Dataset, context: FitContext) -> ListBlend:
        interest = Interest(Strength.learn(data.feedback), EASE().disliked)
        tables = {}
        if self.next_item:
            tables["next_item"] = self.next_item.table(data, _stage(context, 0, 0.5))
        if self.ease:
            tables["ease"] = self.ease.fit(data, _stage(context, 0.5, 0.75)).table
        if self.graph:
            tables["graph"] = self.graph.table(data, _stage(context, 0.75, 0.8))
        neighbors = _co_occurrence(data, interest, context)
        if self.neighbors or not tables:
            tables["neighbors"] = neighbors
        ials = self.ials.fit(data, _stage(context, 0.8, 1)) if self.ials else None
        signals, names = Signals.learn(data, interest), _names(tables)
        units = np.array([_UNITS.get(name.partition(".")[0], 1) for name in names], np.float32)
        coefficients = self.coefficients(names)
        no_history = np.zeros(1, np.int64), np.zeros(0, np.int32), _EMPTY
        for_nobody = ListBlend(tables, neighbors, ials, signals, units, coefficients, _EMPTY, no_history)
        return for_nobody.reweighed(data, coefficients)

    def coefficients(self, names: list[str]) -> Floats:
        """A signal that has not been learnt has its usual weight, for every user."""
        others = [0.0] * (len(USER_TRAITS) - 1)
        columns = [self.weights.get(name, [_USUAL_WEIGHTS[name], *others]) for name in names]
        return np.array(columns, np.float32).T.copy()

    def cost(self, data: Dataset) -> Cost:
        entries = len(data.feedback)
        pairs = float(np.square(np.minimum(data.feedback.row_counts, 10_000)).sum())
        parts = [model.cost(data) for model in (self.next_item, self.ease, self.graph, self.ials) if model]
        seconds = 4e-7 * entries + 1e-9 * pairs + sum(part.cpu_seconds for part in parts)
        kept = 8 * min(_NEIGHBORS * data.n_items, pairs) + 100 * (data.n_users + data.n_items)
        return Cost(seconds, kept + max([60 * entries, *(part.bytes for part in parts)]))


def squashed(sums: Array) -> Floats:
    """4((1 + |s|)^¼ − 1) with the sign of s. Its slope is (1 + |result| / 4)⁻³."""
    result = np.array(sums, np.float32, order="C")
    squash(result.reshape(-1))
    return result


def _names(tables: dict[str, Sparse]) -> list[str]:
    return [*(f"{table}.{profile}" for table in tables for profile in PROFILES), "ials", "log_gain", *ITEM_TRAITS]


def _co_occurrence(data: Dataset, interest: Interest, context: FitContext) -> Sparse:
    inputs = interest.inputs(data)
    # Two uses by someone who uses everything say little about how alike the two items are.
    evidence = (np.maximum(inputs.row_counts, 1) ** -0.25).astype(np.float32).repeat(inputs.row_counts)
    return cosine_table(replace(inputs, values=inputs.values * evidence), 2, _NEIGHBORS, context)


def _stage(context: FitContext, start: float, stop: float) -> FitContext:
    return replace(context, on_progress=lambda fraction, _: context.progress(start + (stop - start) * fraction))
