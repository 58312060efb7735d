"""The options of a list, which a scenario and a request both give, and how the two combine."""

from typing import Annotated

from pydantic import AfterValidator, Field, StrictBool, StrictInt
from typing_extensions import TypedDict

from app.data.fields import Id, Label, Number
from app.data.records import closed
from app.ranking.request import Filters, ListRequest
from app.ranking.rules.forms import MAX_IDS, Boosts, Caps, CategoryNames, Explore, Ids, Pins, Rules
from app.ranking.scenarios import BUILT_IN, RERANK
from app.ranking.where import Where, conditions

DEFAULT_N, MAX_N, MAX_FIELDS = 10, 1000, 64

_RULES = "boost", "pin", "cap", "explore"
_FILTERS = "category", "exclude", "include_seen", "candidates", "where", "exclude_category", "described_only"
_NO_FILTERS = Filters()

N = Field(ge=1, le=MAX_N, description=f"How many items; by default {DEFAULT_N}, or for `rerank` all.")
OFFSET = Field(ge=0, le=2**31, description="How many items to pass over first.")
DIVERSITY = Field(ge=0, le=1, description="From 0, the best items, to 1, the most varied of the good ones.")
EXPLAIN = Field(description="Name the user's own items that contributed most to each entry.")
INCLUDE_SEEN = Field(description="Keep the items that the user has rated or has an event on.")
MODEL = Field(description="A model of the live version; by default, the best for the task.")
CATEGORY = Field(description="Only items in any of these categories.")
EXCLUDE_CATEGORY = Field(description="No item in any of these categories.")
EXCLUDE = Field(description="Never these items.")
DESCRIBED_ONLY = Field(description="Only items that have a title, text, category, attribute or embedding.")
FIELDS = Field(max_length=MAX_FIELDS, description="The attributes to return with each entry.")
TRACK = Field(description="False for a preview: it is not counted, has no `list_id`, and passes over experiments.")
SCENARIO = Field(description="A built-in or stored scenario. The request's filters add to its own.")


class ListOptions(TypedDict, total=False):
    n: Annotated[StrictInt, N]
    offset: Annotated[StrictInt, OFFSET]
    model: Annotated[Label | None, MODEL]
    diversity: Annotated[Number, DIVERSITY]
    explain: Annotated[StrictBool, EXPLAIN]
    include_seen: Annotated[StrictBool, INCLUDE_SEEN]
    fields: Annotated[list[Label], FIELDS]
    category: Annotated[CategoryNames, CATEGORY]
    exclude_category: Annotated[CategoryNames, EXCLUDE_CATEGORY]
    exclude: Annotated[Ids, EXCLUDE]
    described_only: Annotated[StrictBool, DESCRIBED_ONLY]
    candidates: Annotated[
        Annotated[list[Id], Field(max_length=MAX_IDS, fail_fast=True)] | None,
        Field(description="Only these items, as from a search: ranked."),
    ]
    where: Annotated[Where | None, Field(description="Tests on item attributes, which must all hold.")]
    boost: Boosts
    pin: Pins
    cap: Caps
    explore: Explore


def _built_in(name: str) -> str:
    if name not in BUILT_IN:
        raise ValueError(f"must be a built-in scenario: {', '.join(BUILT_IN)}")
    return name


_Base = Annotated[str, AfterValidator(_built_in), Field(json_schema_extra={"enum": list(BUILT_IN)})]


class RequestOptions(ListOptions, total=False):
    scenario: Annotated[Label | None, SCENARIO]
    base: Annotated[_Base, Field(description="In place of `scenario`: previews these options as an unsaved scenario.")]
    track: Annotated[StrictBool, TRACK]


@closed
class ScenarioSettings(ListOptions, total=False):
    base: Annotated[_Base, Field(description="The built-in scenario to start from.")]


def list_request(scenario: ScenarioSettings, asked: ListOptions, viewer: str = "") -> ListRequest:
    """Combine the two. A request's filters add to its scenario's, and its other options replace them."""
    options: ListOptions = {**scenario, **asked}  # type: ignore[typeddict-unknown-key]
    filters, rules, offset = _NO_FILTERS, None, options.get("offset", 0)
    if not options.keys().isdisjoint(_FILTERS):
        filters = _filters(scenario, asked, options.get("include_seen", False))
    if any(map(options.get, _RULES)):
        boost, pin = options.get("boost", []), options.get("pin", [])
        rules = Rules(boost, pin, options.get("cap", {}), options.get("explore", 0), viewer)
    usual_n = len(filters.candidates) if filters.candidates and scenario["base"] == RERANK else DEFAULT_N
    return ListRequest(
        range(offset, offset + options.get("n", usual_n)),
        asked.get("model") or scenario.get("model"),
        filters,
        options.get("diversity", 0.0),
        options.get("explain", False),
        scenario=scenario["base"],
        rules=rules,
        fields=options.get("fields", ()),
    )


def _filters(scenario: ListOptions, asked: ListOptions, include_seen: bool) -> Filters:
    candidates, allowed = asked.get("candidates"), scenario.get("candidates")
    if candidates is None:
        candidates = allowed
    elif allowed is not None:
        candidates = list(filter(set(allowed).__contains__, candidates))
    return Filters(
        [names for names in (scenario.get("category"), asked.get("category")) if names],
        scenario.get("exclude", []) + asked.get("exclude", []),
        include_seen,
        candidates,
        conditions(scenario.get("where")) + conditions(asked.get("where")),
        scenario.get("exclude_category", []) + asked.get("exclude_category", []),
        scenario.get("described_only", False) or asked.get("described_only", False),
    )
