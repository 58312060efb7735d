"""Tests on a real two-node Ray cluster, started by `test_ray.py`. They run in order: the last ends a node."""

import os
import signal
import socket
import time
from dataclasses import replace

import numpy as np
import pytest
import ray
from ray.cluster_utils import Cluster

from app.config import Settings
from app.errors import TrainingError
from app.models.context import FitContext, Shard
from app.models.registry import configure
from app.training import ray_cluster
from app.training.backend import fit_context
from tests.support.samples import checkerboard, planted
from tests.support.server import free_port

MODELS = {
    "als": {},
    "ials": {},
    "bayes_mf": {"epochs": 12},
    "item_knn": {},
    "item_graph": {},
    "ease": {},
    "next_item": {},
}
DATA, _ = planted(6000, 3700, density=0.045) if os.environ.get("LONG_TESTS") else planted()
ROWS, SUMS = Shard(np.arange(0, 9, 2), (np.arange(8.0),)), [1, 5, 9, 13]


@pytest.fixture(scope="module")
def cluster():
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0" and [name for _, name in socket.if_nameindex()] == ["lo"]
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    cluster.add_node(**node)
    yield cluster
    cluster.shutdown()


@pytest.fixture(scope="module")
def connection(cluster):
    with fit_context(Settings(ray_address=cluster.address, threads=1)) as context:
        yield context


@pytest.fixture
def context(connection):
    """With an actor on each node, whatever the test before has lost."""
    if len(connection.cluster.nodes) < 2:
        for node in connection.cluster.nodes:
            ray.kill(node.actor)
        connection.cluster.nodes = ray_cluster.RayCluster().nodes
    return connection


def scores(name, context):
    scorer = configure({name: MODELS[name]})[name].fit(DATA, context)
    return np.array([scorer.scores(DATA, user) for user in range(1, DATA.n_users, DATA.n_users // 40)])


def assert_as_local(name, spread):
    local = scores(name, FitContext())
    np.testing.assert_allclose(spread, local, atol=1e-4)
    finite = np.isfinite(local)
    print(f"{name}: scores differ by at most {np.abs(spread[finite] - local[finite]).max():.1e}")


@pytest.mark.parametrize("address", [f"127.0.0.1:{free_port()}", "local"])
def test_an_address_with_no_cluster_is_named(cluster, address):
    with pytest.raises(TrainingError, match="NEXTPICK_RAY_ADDRESS"), fit_context(Settings(ray_address=address)):
        pass


def test_one_setting_makes_the_service_train_on_the_cluster(cluster, serve):
    server = serve(ray_address=cluster.address)
    server.call("POST", "/ratings", checkerboard())
    server.retrain(models={"als": {}}, only=True, force=True)
    assert "training on 2 Ray nodes" in server.log
    assert int(server.listed("u0", model="als")[0][1:]) % 2 == 0


def test_each_node_has_an_actor(cluster, context):
    placed = {ray.get(node.actor.node.remote()) for node in context.cluster.nodes}
    assert len(placed) == 2 and placed == {node.node_id for node in cluster.list_all_nodes()}


@pytest.mark.parametrize("name", MODELS)
def test_the_result_is_the_local_one(context, name):
    before = [node.entry_bytes_sent for node in context.cluster.nodes]
    assert_as_local(name, scores(name, context))
    assert all(node.entry_bytes_sent > sent for node, sent in zip(context.cluster.nodes, before, strict=True))


def test_actors_keep_their_shards_from_sweep_to_sweep(context):
    def sent_for(epochs, seed):
        before = sum(node.entry_bytes_sent for node in context.cluster.nodes)
        configure({"ials": {"epochs": epochs}})["ials"].fit(planted(seed=seed)[0], context)
        return sum(node.entry_bytes_sent for node in context.cluster.nodes) - before

    many, one = sent_for(epochs=20, seed=1), sent_for(epochs=1, seed=2)
    print(f"shards sent: {one} bytes for one sweep, {many} for twenty")
    assert many < 1.5 * one


def row_sums(context, before=lambda shard: None):
    """Add up each row of ROWS on the cluster, calling `before` on each shard."""

    def work(shard, _):
        before(shard)
        return np.add.reduceat(shard.entries[0], shard.indptr[:-1])

    return np.concatenate(context.map_shards(work, ROWS, np.ones(4))).tolist()


def test_a_shard_that_an_actor_cannot_keep_is_reported_and_sent_again(context):
    class Unkeepable(np.ndarray):
        def __deepcopy__(self, memo):
            raise OSError("no room")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(OSError, match="no room"):
        patch.setattr(np, "ascontiguousarray", lambda array: array.view(Unkeepable))
        row_sums(context)
    assert row_sums(context) == SUMS and len(context.cluster.nodes) == 2


def test_nodes_that_run_out_of_memory_are_lost_and_the_worker_goes_on_alone(context, monkeypatch, caplog):
    get, trainer, errors = ray.get, os.getpid(), [ray.exceptions.OutOfMemoryError("the node is low on memory")]

    def ended_by_ray(*arguments, **options):
        if errors:
            raise errors.pop()
        return get(*arguments, **options)

    def fail_to_allocate(shard):
        if os.getpid() != trainer:
            raise MemoryError

    monkeypatch.setattr(ray, "get", ended_by_ray)
    assert row_sums(context) == SUMS and len(context.cluster.nodes) == 1
    assert row_sums(context, fail_to_allocate) == SUMS
    assert not context.cluster.nodes and "goes on alone" in caplog.text


def test_a_frozen_node_is_given_up_and_a_slow_one_is_not(context, monkeypatch):
    monkeypatch.setattr(ray_cluster, "_SILENT_SECONDS", 2)
    assert row_sums(context, lambda shard: time.sleep(2.5)) == SUMS and len(context.cluster.nodes) == 2
    # Sent to the process, the signal could let this thread reply before it stops.
    assert row_sums(context, lambda shard: shard.first and signal.raise_signal(signal.SIGSTOP)) == SUMS
    assert len(context.cluster.nodes) == 1


def test_a_fit_survives_losing_a_node(cluster, context):
    def lose_node(fraction, _):
        if fraction > 0.3 and cluster.worker_nodes:
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)

    assert_as_local("bayes_mf", scores("bayes_mf", replace(context, on_progress=lose_node)))
    assert len(context.cluster.nodes) == 1
