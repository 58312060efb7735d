"""New versions go live under load."""

from collections import defaultdict

import psutil
import pytest

from tests.support.load import QUICK, repeating
from tests.support.samples import checkerboard
from tests.support.server import eventually

PAIRS = {"pairs": [{"user_id": f"u{n}", "item_id": f"i{n}"} for n in range(10)]}
READS = [
    ("GET", "/predict?user_id=u1&item_id=i2", None),
    ("POST", "/predict", PAIRS),
    ("GET", "/users/u0/recommendations?explain=true", None),
    ("GET", "/items/i0/similar?model=bias_svd", None),
    ("POST", "/recommendations", {"history": [{"item_id": "i1", "rating": 5}], "model": "bias_svd"}),
]


def version_of(reply):
    [version] = {each["model_version"] for each in reply.get("predictions", [reply])}
    return version


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_swaps_under_load_fail_no_request_mix_no_versions_and_hold_no_memory(replicas, long):
    server = replicas.serve()
    server.call("POST", "/ratings", checkerboard(users=1200, items=12))
    process, replies, settled, memory = psutil.Process(server.process.pid), defaultdict(list), {}, []

    def read(number):
        reply = server.call(*READS[number]) | {"list_id": None}
        replies[number].append(reply)
        return reply

    def swap(seed):
        # Each version holds 5 MB of factors, and answers differently from the others.
        model = {"bias_svd": {"factors": 1024, "epochs": 2, "seed": seed}}
        version = server.retrain(**QUICK | {"models": model})["model_version"]
        settled[version] = [server.call(*each) | {"list_id": None} for each in READS]
        assert {version_of(reply) for reply in settled[version]} == {version}

    def mapped_versions():
        return {each.path.split("/")[-2] for each in process.memory_maps() if str(replicas.versions) in each.path}

    swap(0)
    with repeating(*(lambda number=number: read(number) for number in range(len(READS))), pause=0.02):
        for seed in range(1, 1 + (50 if long else 6)):
            swap(seed)
            eventually(lambda: len(mapped_versions()) == 1, seconds=30)
            memory.append(process.memory_info().rss)

    assert len({str(each[1]["predictions"][0]["rating"]) for each in settled.values()}) > len(settled) / 2
    for number, answers in replies.items():
        assert all(reply == settled[version_of(reply)][number] for reply in answers)
        assert len(set(map(version_of, answers))) > len(settled) / 2
    growth = (min(memory[-2:]) - max(memory[:2])) / 2**20
    print(f"{len(memory)} swaps, {sum(map(len, replies.values()))} reads, memory grew by {growth:.1f} MB")
    assert growth < 10
