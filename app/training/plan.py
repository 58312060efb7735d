"""The plan of one training run: everything that follows from the request and the data, before any model is tried."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from app.data.dataset import Dataset
from app.data.fields import DAY
from app.errors import InvalidInput
from app.evaluation.rating_metrics import baseline_error
from app.evaluation.swapped_ids import SharedIds
from app.models.base import ModelConfig
from app.models.bayesian.bayes_mf import MIN_SWEEPS, BayesMF
from app.models.registry import configure
from app.ranking.catalogue import Catalogue
from app.ranking.model_set import BASELINE, LIST_BLEND, POPULAR, RATING_BLEND
from app.ranking.ranker.features import FEATURES
from app.training.selection_result import ModelSpecs, Selection

CORE = ("item_knn", "bias_svd", "svdpp")
GROWTH = 0.2  # this share of new or deleted interactions calls for a new selection
# Between models that held-out data cannot tell apart, the earlier wins.
_PREFERRED = ("bayes_mf", "time_svdpp", "svdpp", "bias_svd", "next_item", "ease", "ials", "item_knn")
_MIN_INTERACTIONS = 200  # with fewer, held-out data could not show a further model to be better
_DRIFT = 1.02  # of the baseline's RMSE
_CHEAP_TO_VALIDATE = 20_000  # interactions


@dataclass(frozen=True)
class TrainingRequest:
    """What a retrain job asks for."""

    models: ModelSpecs = field(default_factory=dict)  # to add to this run and later ones
    only: bool = False  # fit just those, this once
    force: bool = False  # publish whatever the quality check says
    scheduled: bool = False


@dataclass(frozen=True)
class TrainingInput:
    """The data, and what the settings and earlier runs left for this one."""

    data: Dataset
    named: ModelSpecs | None = None  # replaces the automatic choice of models
    added: ModelSpecs = field(default_factory=dict)  # by earlier requests
    suspects: tuple[str, ...] = ()  # added models that may have killed the last run, and are not tried
    live: Selection | None = None
    rejected_since: int | None = None
    read: int = 0  # when
    written: int = 0  # the store's count of rows ever written
    catalogue: Catalogue | None = None  # so that lists are judged with its availability and descriptions
    shared_ids: SharedIds = ()  # for the quality check


@dataclass(frozen=True)
class TrainingPlan:
    configs: Mapping[str, ModelConfig]  # every model to try
    eligible: tuple[str, ...]  # may become a default, the preferred first
    required: frozenset[str]  # the run fails if one of these does
    kept: frozenset[str]  # served even when no default uses them
    blends: frozenset[str]
    left_out: Mapping[str, str]  # why, by model
    refit: Selection | None  # the live selection, if this run only fits it again
    validate: bool  # whether models are compared on held-out data
    ratings_fall_back: bool  # to the baseline where that is clearly better; otherwise that is a fault
    lists_fall_back: bool  # likewise, to popularity
    check_lists: bool  # whether the quality check compares lists with the live version's
    added: ModelSpecs  # by this request and earlier ones
    once: bool  # the next run selects afresh


class Budget(NamedTuple):
    """What one fit of an optional model may cost. It follows from the data alone, so all machines choose alike."""

    seconds: float  # of processor time
    bytes: float

    @classmethod
    def of(cls, data: Dataset) -> "Budget":
        return cls(max(20, 12e-6 * data.n_interactions), min(max(1e9, 160 * data.n_interactions), 6e9))

    def refusal(self, seconds: float, size: float) -> str | None:
        if size > self.bytes:
            return f"it would need about {size / 1e9:.1f} GB, and the budget is {self.bytes / 1e9:.1f} GB"
        if seconds > self.seconds:
            return f"it would take about {seconds:.0f} processor seconds, and the budget is {self.seconds:.0f}"
        return None


def plan(given: TrainingInput, request: TrainingRequest) -> TrainingPlan:
    """Work out which models the run tries, and how it judges them."""
    data, automatic = given.data, given.named is None
    chosen = {name: {} for name in CORE} if given.named is None else given.named
    optional, blends, left_out = _optional_models(data) if automatic else ({}, set(), {})
    configs = configure({POPULAR: {}, BASELINE: {}} | chosen) | optional
    eligible = [name for name in dict.fromkeys((*_PREFERRED, *configs)) if name in configs.keys() - {POPULAR, BASELINE}]
    # Lists by predicted rating nearly always lose to popularity, which is no fault of a rating model.
    trial_of_ratings = request.only and not request.force and all(configs[name].needs_ratings for name in chosen)

    added = given.added | request.models
    for name, settings in added.items():
        try:
            configs |= configure({name: settings})
            left_out.pop(name, None)
        except InvalidInput as error:  # settings that an earlier release accepted
            left_out[name] = str(error)
    unfittable = [name for name, config in configs.items() if config.needs_ratings and not len(data.ratings)]
    left_out |= dict.fromkeys(unfittable, "there are no ratings")
    left_out |= dict.fromkeys(given.suspects, "the run before this one failed, and this model may be why")

    required = frozenset({POPULAR, BASELINE, *chosen, *request.models})
    cheap = len(data.ratings) + len(data.events) <= _CHEAP_TO_VALIDATE and not data.texts
    return TrainingPlan(
        configs={name: config for name, config in configs.items() if name not in unfittable},
        eligible=tuple(name for name in eligible if name not in unfittable),
        required=required,
        kept=required.union(given.added),
        blends=frozenset(blends),
        left_out=left_out,
        refit=given.live if request.scheduled and given.live and not _selection_due(given, given.live) else None,
        # A forced run of chosen models needs no judging, so it fits them twice only where that costs little.
        validate=cheap or not (request.only and request.force),
        ratings_fall_back=not request.only,
        lists_fall_back=not request.only or trial_of_ratings,
        check_lists=not trial_of_ratings,
        added=added,
        once=request.only,
    )


def _optional_models(data: Dataset) -> tuple[dict[str, ModelConfig], set[str], dict[str, str]]:
    """Return the further models and the blends that suit the data and the budget, and why the others do not."""
    blends, left_out = set(), {}
    if len(data.ratings) + len(data.events) < _MIN_INTERACTIONS:
        left_out[LIST_BLEND] = f"there are fewer than {_MIN_INTERACTIONS} interactions"
    else:
        blends.add(LIST_BLEND)
    if len(data.ratings) < _MIN_INTERACTIONS:
        return {}, blends, left_out | {"bayes_mf": f"there are fewer than {_MIN_INTERACTIONS} ratings"}
    blends.add(RATING_BLEND)
    budget, full = Budget.of(data), BayesMF()
    affordable = max(int(full.sweeps(data) * budget.seconds / full.cost(data)[0]), MIN_SWEEPS)
    bayes = full if affordable >= full.sweeps(data) else BayesMF(epochs=affordable)
    if refusal := budget.refusal(*bayes.cost(data)):
        return {}, blends, left_out | {"bayes_mf": refusal}
    return {"bayes_mf": bayes}, blends, left_out


def _selection_due(given: TrainingInput, live: Selection) -> bool:
    """Whether so much has changed since the live selection that a scheduled run must make a new one."""
    data, then = given.data, live.figures
    turnover = max(given.written - live.written, then.interactions - data.n_interactions)
    if (
        live.once
        or given.rejected_since is not None
        or (live.list_blend is not None and (live.ranker or {}).get("features") != list(FEATURES))  # another release's
        or given.read - live.decided >= DAY
        or turnover >= GROWTH * then.interactions
        or (live.named, live.added, then.scale) != (given.named, given.added, data.scale)
        or (live.rating_model is None) != (len(data.ratings) == 0)
    ):
        return True
    # A bad load may be too small to count as growth, and a refit would publish it unchecked.
    error = baseline_error(data) if then.baseline_squared_error else None
    return bool(error and then.baseline_squared_error and error.exceeds(then.baseline_squared_error, _DRIFT**2, 0))
