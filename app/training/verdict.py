"""A run's results in plain words."""

from collections.abc import Mapping

from app.evaluation.metrics import Metrics
from app.evaluation.replay_report import CountComparison, ReplayReport
from app.ranking.model_set import BASELINE, POPULAR
from app.training.selection_result import Findings, Selection

_SPANS = {
    "likes_1h": "about the last hour",
    "likes_6h": "about the last six hours",
    "likes_1d": "about the last day",
    "likes_5d": "about the last five days",
    "likes_30d": "about the last month",
    "likes_1y": "about the last year",
    "likes": "all time",
}
_OUTCOMES = {"better": "beat", "unclear": "showed no clear gain over", "worse": "did worse than"}


def verdict(selection: Selection, findings: Findings) -> str:
    """Describe the default lists, by the replay if there was one, and then the default predictions."""
    sentences = of_replay(findings.replay) if findings.replay else _without_replay(selection, findings.metrics)
    if sentences and selection.list_model == POPULAR:
        sentences.append("No model did better than showing the most popular, so lists show those.")
    sentences += _of_ratings(selection.rating_model, findings.metrics)
    return " ".join(sentences) or "There is too little data to measure the models yet."


def of_replay(replay: ReplayReport, n: int = 10) -> list[str]:
    sentences = []
    if first := replay["first_list"]:
        sentences.append(f"In a replay of {first['cases']:,} recent visits, the first list {_against_counting(first)}.")
        sentences.append(_scores(first, n))
    if click := replay["next_click"]:
        sentences.append(f"At {click['cases']:,} replayed clicks within visits, lists {_against_counting(click)}.")
        if not first:
            sentences.append(_scores(click, n))
    return sentences


def _against_counting(found: CountComparison) -> str:
    outcome = f"{_OUTCOMES[found['outcome']]} the best simple count"
    if found["lift"] is None:
        return f"{outcome}, which had no hit"
    return f"{outcome}: {found['lift']:+z,.0%} (95% interval {found['low']:+z,.0%} to {found['high']:+z,.0%})"


def _scores(found: CountComparison, n: int) -> str:
    count = found["best_count"]
    counted = f"{found['counts'][count]:.3f} for the most liked items of {_SPANS[count]}"
    return f"That is an nDCG@{n} of {found['ndcg']:.3f}, against {counted}."


def _without_replay(selection: Selection, metrics: Mapping[str, Metrics]) -> list[str]:
    ours, popular = metrics.get(selection.list_model, {}), metrics.get(POPULAR, {})
    if "ndcg" not in ours:
        return []
    lacking = "too few recent visits" if selection.figures.ordered else "no order in time"
    sentences = [f"The gain on a live site is unknown, because data with {lacking} cannot be replayed."]
    if selection.list_model != POPULAR:
        sentences.append(
            f"At finding choices that were hidden from them, which is easier, lists score {ours['ndcg']:.3f} "
            f"(nDCG@10) and the most popular items {popular['ndcg']:.3f}."
        )
    return sentences


def _of_ratings(model: str | None, metrics: Mapping[str, Metrics]) -> list[str]:
    if not (rmse := metrics.get(model or "", {}).get("rmse")):
        return []
    gain = round(100 * (1 - rmse / max(metrics[BASELINE]["rmse"], 1e-9)))
    compared = f"{abs(gain)}% {'less' if gain > 0 else 'more'} than" if gain else "the same as"
    return [f"Predicted ratings are off by {rmse:.3g} (RMSE), {compared} with user and item averages."]
