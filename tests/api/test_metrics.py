import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.api import metrics, traffic
from tests.support.load import PAIR, first_model
from tests.support.server import eventually


def scrape(server):
    """A function that sums the samples of a name that have the given labels."""
    samples = [
        each for family in text_string_to_metric_families(server.get("/metrics").text) for each in family.samples
    ]

    def total(name, **labels):
        found = [
            each.value for each in samples if each.name == f"nextpick_{name}" and labels.items() <= each.labels.items()
        ]
        return sum(found) if found else None

    return total


def test_counts_add_up_across_workers(serve):
    server = serve("--workers", 2, "--no-worker")
    answered = []  # by whom: a request id begins with its worker's prefix
    with httpx.Client(base_url=server.base_url, trust_env=False, verify=False) as client:

        def both_have_answered():
            reply = client.get("/users/ann/ratings", headers={**server.headers, "connection": "close"})
            answered.append(reply.headers["x-request-id"].partition("-")[0])
            return len(set(answered)) == 2

        eventually(both_have_answered)
    route = "/users/{user_id}/ratings"
    eventually(lambda: scrape(server)("requests_total", route=route, status="200") == len(answered))
    assert scrape(server)("request_duration_seconds_count", route=route) == len(answered)
    shown = server.call("GET", "/admin/traffic")
    assert [(row["route"], row["requests"], row["errors"]) for row in shown["routes"]] == [(route, len(answered), 0)]
    assert sum(slot["requests"] for slot in shown["slots"]) == len(answered)
    server.stop()
    assert not list(server.data_dir.glob("traffic-*"))


def test_metrics_follow_training_and_fallbacks(serve):
    server = serve(forked=True)
    assert server.call("POST", "/admin/retrain", wait="true")["status"] == "failed"
    before = scrape(server)
    assert (before("model_age_seconds"), before("failed_runs"), before("database_up")) == (None, 1, 1)

    assert before("server_errors_total") == 0  # or an alert on its rate would miss the first
    assert server.get("/predict", params=PAIR).status_code == 503
    assert scrape(server)("server_errors_total") == 1

    version = first_model(server)
    server.call("POST", "/ratings", [{"user_id": "new", "item_id": f"i{item}", "rating": 4} for item in range(3)])
    server.call("GET", "/predict", **PAIR)
    server.listed("stranger", n=4)
    after = scrape(server)
    assert after("model_info", version=version) == 1 and 0 <= after("model_age_seconds") < 3600
    assert after("model_fit_seconds", model="bias_svd") is not None
    assert (after("ratings_since_training"), after("failed_runs"), after("rejected_runs")) == (3, 0, 0)
    assert after("answers_total", task="predict", source="model") == 1
    assert after("answers_total", task="list", source="popular") == 4
    assert after("jobs", kind="retrain") == 2


def test_unknown_paths_share_one_label(trained):
    for number in range(3):
        trained.get(f"/made-up-{number}")
    assert "made-up" not in trained.get("/metrics").text
    assert scrape(trained)("requests_total", route="none", status="404") >= 3


def test_quantiles_are_interpolated_within_buckets():
    counter = traffic.Traffic(dict)
    for seconds in [0.0008] * 90 + [0.2] * 10:
        counter.count("GET", "/predict", 200, seconds)
    [durations] = counter.totals().requests.values()
    assert traffic.quantile(durations, 0.45) == pytest.approx(0.00075)
    assert traffic.quantile(durations, 0.95) == pytest.approx(0.175)
    assert traffic.quantile(traffic.NO_DURATIONS, 0.5) is None


def test_rare_event_types_share_one_series():
    counts = {f"type{number}": 1 for number in range(100)} | {"click": 7}
    results = {"scenarios": [{"scenario": "home", "lists": 1, "events": counts, "value": 0}]}
    [family] = (each for each in metrics._of_results(results) if each.name == "nextpick_list_events")
    series = {each.labels["type"]: each.value for each in family.samples}
    assert (len(series), series["click"], series["other"]) == (21, 7, 81)
