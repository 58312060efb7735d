"""Comparing models from the shell."""

import json
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.files import (
    Columns,
    DateOrder,
    Decimal,
    Encoding,
    NullIds,
    Separator,
    Sheet,
    SkipBadRows,
    TimeUnit,
    Unrated,
    read_options,
)
from app.cli.train import Models, parse_models, progress_bar
from app.config import Settings, load_settings
from app.errors import InvalidInput

if TYPE_CHECKING:
    from app.data.dataset import Dataset
    from app.evaluation.metrics import Metrics
    from app.evaluation.replay import Replay
    from app.evaluation.splits import Split
    from app.files.options import ReadOptions
    from app.ranking.catalogue import Catalogue

_SPLIT_HELP = "What is held out to test on. By default `random`, but for lists `replay` if the data has times."


class SplitKind(StrEnum):
    REPLAY = "replay"
    RANDOM = "random"
    K_FOLD = "k-fold"
    LAST_N = "last-n"
    TIME = "time"


def evaluate(
    command: typer.Context,
    file: Annotated[Path | None, typer.Argument(help="Ratings; - is standard input. Without it, the store.")] = None,
    model: Models = None,
    split: Annotated[SplitKind | None, typer.Option(help=_SPLIT_HELP)] = None,
    share: Annotated[float, typer.Option(min=0.001, max=0.9, help="For `replay`, `random` and `time`.")] = 0.1,
    folds: Annotated[int, typer.Option(min=2, max=100, help="For `k-fold`.")] = 5,
    last: Annotated[int, typer.Option(min=1, max=1000, help="How many of each user's `last-n` holds out.")] = 5,
    n: Annotated[int, typer.Option("--n", "-n", min=1, max=1000, help="The length of a list.")] = 10,
    users: Annotated[int, typer.Option(min=1, help="Lists are scored for a sample of at most this many.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Fixes the split.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    events: Annotated[bool, typer.Option("--events", help="The file holds events, not ratings.")] = False,
    columns: Columns = None,
    separator: Separator = None,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    decimal: Decimal = None,
    time_unit: TimeUnit = None,
    sheet: Sheet = None,
    unrated: Unrated = None,
    null_ids: NullIds = None,
    skip_bad_rows: SkipBadRows = False,
) -> None:
    """Compare models on held-out data. Nothing is stored or published."""
    from app.evaluation import splits
    from app.models.registry import MODELS
    from app.training.comparison import ModelComparison
    from app.training.fit import training_context
    from app.training.verdict import of_replay

    settings, models = load_settings(), parse_models(model or [])
    with progress_bar() as show, training_context(settings) as context:
        show(0, "reading the data")
        if file:
            data, catalogue = _from_file(settings, file, events, read_options(command)), None
        else:
            data, catalogue = _from_store(settings, any(MODELS[name].needs_text for name in models))
        comparison, replayed = ModelComparison(models, catalogue, n, users, context, show), None
        rating_split = split or SplitKind.RANDOM
        if replay := _replay(data, split, users, share):
            apart = splits.random(data, share, seed) if not split and len(data.ratings) else None
            grades, replayed = comparison.on_replay(replay, apart)
            split, held = SplitKind.REPLAY, f"the latest {100 * share:g}%, replayed"
            held += f", for lists; {100 * share:g}% at random for predictions" if apart else ""
        else:
            split = rating_split
            parts, held = _splits(data, split, share, folds, last, seed)
            grades = comparison.on_splits(parts, folds if split is SplitKind.K_FOLD else 1)

    ratings, pairs = len(data.ratings), data.n_interactions - len(data.ratings)
    if as_json:
        method = {"split": split, "rating_split": rating_split if ratings else None, "n": n}
        results = {"liked_from": data.liked_from, "models": grades, "replay": replayed}
        print(json.dumps({"ratings": ratings, "events": pairs} | method | results, indent=2))
        return
    counts = [f"{count:,} {what}" for count, what in ((ratings, "ratings"), (pairs, "pairs with events")) if count]
    liked = f" A rating from {data.liked_from:g} up is a like." if ratings else ""
    print(f"{' and '.join(counts)}. Held out: {held}.{liked}\n\n{_table(grades, n)}")
    if replayed:
        print(f"\n{replayed['model'] if models else 'default'}:", *of_replay(replayed, n))


def _from_store(settings: Settings, with_texts: bool) -> tuple["Dataset", "Catalogue"]:
    from app.ranking.catalogue import Catalogue
    from app.store.engine.migration import open_store
    from app.store.feeds import changes, interactions

    with open_store(settings, create=False).reading() as transaction:
        data = interactions.dataset(transaction, settings.liked_from, with_texts)
        catalogue = Catalogue.of(changes.all_items(transaction))
    if not data.n_interactions:
        raise InvalidInput("the store holds no ratings or events: import some, or name a file")
    return data, catalogue


def _from_file(settings: Settings, file: Path, events: bool, options: "ReadOptions") -> "Dataset":
    from app.data.dataset import Dataset
    from app.data.event_log import EventLog, LoggedType
    from app.data.sparse import Interactions
    from app.files.arrays import read_interactions

    table = read_interactions(file, "events" if events else "ratings", options, settings.rating_scale)
    shape, log = (len(table.user_ids) + 1, len(table.item_ids) + 1), None
    if events:
        ratings, types = Interactions.from_pairs(shape), [LoggedType.of(name) for name in table.types]
        log = EventLog.from_events(shape, table.users, table.items, table.weights, table.times, table.codes, types)
    else:
        ratings = Interactions.from_pairs(shape, table.users, table.items, table.values, table.weights, table.times)
    return Dataset.of(ratings, log, scale=table.scale, liked_from=settings.liked_from)


def _replay(data: "Dataset", asked: SplitKind | None, max_cases: int, share: float) -> "Replay | None":
    """Return a replay if one was asked for, or if no split was and the data has enough recent visits."""
    from app.evaluation.order import is_ordered
    from app.evaluation.replay import replay_of_visits
    from app.evaluation.replay_metrics import MIN_CASES

    if asked not in (None, SplitKind.REPLAY) or not is_ordered(data):
        return None
    replay = replay_of_visits(data, max_cases, share)
    return replay if asked or len(replay.cases) >= MIN_CASES else None


def _splits(
    data: "Dataset", kind: SplitKind, share: float, folds: int, last: int, seed: int
) -> tuple[Iterable["Split"], str]:
    """Return the splits, and a description of what they hold out."""
    from app.evaluation import splits
    from app.evaluation.order import is_ordered

    if kind is SplitKind.RANDOM:
        return [splits.random(data, share, seed)], f"{100 * share:g}% at random"
    if kind is SplitKind.K_FOLD:
        return splits.folds(data, folds, seed), f"each of {folds} folds in turn"
    if not is_ordered(data):
        raise InvalidInput(f"--split {kind} needs timestamps that put the data in order; use random or k-fold")
    if kind is SplitKind.TIME:
        return [splits.after(data, share)], f"the latest {100 * share:g}%"
    return [splits.last(data, last, seed)], f"the last {last} of each user who has {2 * last} or more"


def _table(grades: dict[str, "Metrics"], n: int) -> str:
    """Format the results as plain text: a table that fits itself to a pipe's 80 columns would cut the figures."""
    forms = {
        "rmse": ("RMSE", "{:.4f}"),
        "mae": ("MAE", "{:.4f}"),
        "precision": (f"prec@{n}", "{:.4f}"),
        "recall": (f"recall@{n}", "{:.4f}"),
        "ndcg": (f"nDCG@{n}", "{:.4f}"),
        "ndcg_click": ("in-visit", "{:.4f}"),
        "coverage": ("coverage", "{:.1%}"),
        "novelty": ("novelty", "{:.2f}"),
        "fit_seconds": ("fit", "{:.1f}s"),
    }
    columns = [["model", *grades]] + [
        [title, *(form.format(each[metric]) if metric in each else "-" for each in grades.values())]
        for metric, (title, form) in forms.items()
        if any(metric in each for each in grades.values())
    ]
    widths = [max(map(len, column)) for column in columns]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in zip(*columns, strict=True)
    )
