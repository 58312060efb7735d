"""Which models a run tries: those that were asked for, and those that suit the data and fit the budget."""

from dataclasses import dataclass, field
from typing import NamedTuple

from app.data.dataset import Dataset
from app.errors import InvalidInput
from app.models.base import ModelConfig
from app.models.bayesian.bayes_mf import BayesMF
from app.models.registry import configure
from app.ranking.model_set import BASELINE, LIST_BLEND, POPULAR, RATING_BLEND
from app.training.recipe import ModelSpecs

CORE = ("item_knn", "bias_svd", "svdpp")
LISTS_ONLY = (POPULAR, "ials", "ease", "next_item")
# Between models that held-out data cannot tell apart, the earlier wins.
_PREFERRED = ("bayes_mf", "time_svdpp", "svdpp", "bias_svd", "next_item", "ease", "ials", "item_knn")
_MIN_INTERACTIONS = 200  # with fewer, held-out data could not show a further model to be better
_MIN_SWEEPS = 20


class Budget(NamedTuple):
    """For one fit of a further model. It follows from the data alone, so every machine makes the same choice."""

    seconds: float  # of processor time
    bytes: float

    @classmethod
    def of(cls, data: Dataset) -> "Budget":
        interactions = len(data.ratings) + len(data.events)
        return cls(max(20, 12e-6 * interactions), max(1e9, 160 * interactions))

    def refusal(self, seconds: float, size: float) -> str | None:
        if size > self.bytes:
            return f"it would need about {size / 1e9:.1f} GB, and the budget is {self.bytes / 1e9:.1f} GB"
        if seconds > self.seconds:
            return f"it would take about {seconds:.0f} processor seconds, and the budget is {self.seconds:.0f}"
        return None


@dataclass
class Lineup:
    configs: dict[str, ModelConfig] = field(default_factory=dict)
    eligible: list[str] = field(default_factory=list)  # may become a default, the preferred first
    required: set[str] = field(default_factory=set)  # the run fails if one of these does
    kept: set[str] = field(default_factory=set)  # served even when no default uses them
    blends: set[str] = field(default_factory=set)
    falls_back: bool = True  # to the baseline, where that is clearly better
    lists_fall_back: bool = True  # and to popularity
    left_out: dict[str, str] = field(default_factory=dict)


def line_up(
    data: Dataset,
    named: ModelSpecs | None,
    added: ModelSpecs,
    asked: ModelSpecs,
    only: bool = False,
    force: bool = False,
) -> Lineup:
    """`named` replaces the automatic choice. `added` comes from earlier requests, and `asked` from this one."""
    chosen = {name: {} for name in CORE} if named is None else named
    lineup = Lineup(configure({POPULAR: {}, BASELINE: {}} | chosen), falls_back=not only)
    # Lists by predicted rating nearly always lose to popularity, which is no fault of a rating model.
    lineup.lists_fall_back = not only or (not force and all(lineup.configs[name].needs_ratings for name in chosen))
    lineup.required = {POPULAR, BASELINE, *chosen, *asked}
    lineup.kept = lineup.required | set(added)
    if named is None:
        _add_suitable(lineup, data)
    order = dict.fromkeys((*_PREFERRED, *lineup.configs))
    lineup.eligible = [name for name in order if name in lineup.configs and name not in (POPULAR, BASELINE)]
    for name, settings in (added | asked).items():
        try:
            lineup.configs |= configure({name: settings})
            lineup.left_out.pop(name, None)
        except InvalidInput as error:  # settings that an earlier release accepted
            lineup.left_out[name] = str(error)
    for name, config in list(lineup.configs.items()):
        if config.needs_ratings and not len(data.ratings):
            del lineup.configs[name]
            lineup.left_out[name] = "there are no ratings"
    return lineup


def _add_suitable(lineup: Lineup, data: Dataset) -> None:
    too_few = f"there are fewer than {_MIN_INTERACTIONS} %s"
    if len(data.ratings) + len(data.events) < _MIN_INTERACTIONS:
        lineup.left_out[LIST_BLEND] = too_few % "interactions"
    else:
        lineup.blends.add(LIST_BLEND)
    if len(data.ratings) < _MIN_INTERACTIONS:
        lineup.left_out["bayes_mf"] = too_few % "ratings"
        return
    lineup.blends.add(RATING_BLEND)
    budget, full = Budget.of(data), BayesMF()
    affordable = max(int(full.sweeps(data) * budget.seconds / full.cost(data)[0]), _MIN_SWEEPS)
    bayes = full if affordable >= full.sweeps(data) else BayesMF(epochs=affordable)
    if refusal := budget.refusal(*bayes.cost(data)):
        lineup.left_out["bayes_mf"] = refusal
    else:
        lineup.configs["bayes_mf"] = bayes
