"""Row work on a Ray cluster: one actor a node, which keeps its shards from sweep to sweep."""

import hashlib
import logging
import signal
import socket
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from app.data.arrays import Array
from app.errors import TrainingError
from app.models.context import FitContext, Result, Shard, equal_ranges

_START_SECONDS = 120  # for a node whose processors another program holds
_STEPS_KEPT = 4  # an actor drops the arrays that this many steps in a row have not used
_SILENT_SECONDS = 60.0  # a node that does not answer for this long is hung, however long its step may take

log = logging.getLogger("nextpick.ray")


class ArrayChange(NamedTuple):
    """How one step changes the arrays that an actor holds."""

    new: dict[bytes, Array]
    wanted: set[bytes]  # any other is dropped
    used: list[bytes]  # by this step: the offsets, and then the entries


class NodeLost(Exception):
    """A node died, ran out of memory or stopped answering."""


class ShardKeeper:
    """The actor. It knows an array by the digest of its content.

    It copies what it is sent: Ray's arrays are read-only, for which every kernel would be compiled a second time.
    """

    def __init__(self, threads: int) -> None:
        self._context = FitContext(threads)
        self._arrays: dict[bytes, Array] = {}

    def node(self) -> str:
        return str(ray.get_runtime_context().get_node_id())

    def run(
        self, change: ArrayChange, work: Callable[..., Result], per_row: tuple[Array, ...], first: int, shared: Any
    ) -> Result:
        new, wanted, keys = change
        self._arrays = {key: self._arrays[key] if key in self._arrays else deepcopy(new[key]) for key in wanted}
        indptr, *entries = (self._arrays[key] for key in keys)
        return work(Shard(indptr, tuple(entries), deepcopy(per_row), first), self._context, *deepcopy(shared))


class Node:
    """The trainer's side of one actor: it remembers what the actor holds, and sends only the rest."""

    def __init__(self, node_id: str, cpus: int) -> None:
        self.node_id, self.cpus = node_id, cpus
        self.entry_bytes_sent = 0
        placement = NodeAffinitySchedulingStrategy(node_id, soft=False)
        # The second thread answers `node` while the first runs a step.
        actor = ray.remote(ShardKeeper).options(num_cpus=cpus, scheduling_strategy=placement, max_concurrency=2)
        self.actor = actor.remote(cpus)
        self._steps: deque[list[bytes]] = deque(maxlen=_STEPS_KEPT)

    def submit(self, work: Callable[..., Any], shard: Shard, shared: Any) -> Any:
        arrays = [np.ascontiguousarray(each) for each in shard.arrays]
        # By content and not by identity: a fit may rebuild an equal array, or change one in place.
        keys = [hashlib.sha256(each.data).digest() + each.dtype.str.encode() for each in arrays]
        held = set[bytes]().union(*self._steps)
        new = {key: each for key, each in zip(keys, arrays, strict=True) if key not in held}
        self.entry_bytes_sent += sum(each.nbytes for each in new.values())
        self._steps.append(keys)
        change = ArrayChange(new, set[bytes]().union(*self._steps), keys)
        return self.actor.run.remote(change, work, shard.per_row, shard.first, shared)

    def result(self, pending: Any) -> Any:
        """Wait for a step for as long as the node answers. Raises the step's own error, or `NodeLost`."""
        try:
            while not ray.wait([pending], timeout=_SILENT_SECONDS / 10)[0]:
                ray.get(self.actor.node.remote(), timeout=_SILENT_SECONDS)
            return ray.get(pending)
        except RayTaskError as error:
            self._steps.clear()  # it may have failed before it held its arrays, so they are all sent again
            if isinstance(error.cause, MemoryError | RayError):
                raise NodeLost(repr(error.cause)) from error
            raise error.cause from error
        except RayError as error:
            raise NodeLost("it stopped answering" if isinstance(error, TimeoutError) else str(error)) from error


class RayCluster:
    def __init__(self) -> None:
        self.nodes = _start_actors()

    def map_shards(
        self, work: Callable[..., Result], rows: Shard, costs: Array, *shared: object
    ) -> list[Result] | None:
        """After a loss the rows are cut again for the nodes that remain. The trainer holds all that is needed."""
        stored = ray.put(shared) if self.nodes else None
        while self.nodes:
            busy = [(node, node.submit(work, rows.part(*span), stored)) for node, span in self._spans(costs)]
            results, errors = [], []
            for node, pending in busy:
                try:
                    results.append(node.result(pending))
                except NodeLost as loss:
                    self._drop(node, loss)
                except Exception as error:  # raised once all have ended, so that none is still busy at the next step
                    errors.append(error)
            if errors:
                raise errors[0]
            if len(results) == len(busy):
                return results
        return None

    def _drop(self, node: Node, loss: NodeLost) -> None:
        self.nodes.remove(node)
        ray.kill(node.actor)
        others = f"{len(self.nodes)} go on" if self.nodes else "none is left, so this machine goes on alone"
        log.warning("lost Ray node %s (%s); %s", node.node_id, loss, others)

    def _spans(self, costs: Array) -> Iterator[tuple[Node, tuple[int, int]]]:
        """Each node's rows, in proportion to its processors."""
        shares = iter(equal_ranges(costs, sum(node.cpus for node in self.nodes)))
        for node in self.nodes:
            own = [next(shares) for _ in range(node.cpus)]
            if own[0][0] < own[-1][1]:
                yield node, (own[0][0], own[-1][1])


@contextmanager
def connect(address: str) -> Iterator[RayCluster]:
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        if address != "auto":
            _reach(address)
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, RayError) as error:
        raise TrainingError(f"NEXTPICK_RAY_ADDRESS: cannot join the cluster at {address}: {error}") from error
    signal.signal(signal.SIGTERM, on_terminate)  # Ray's own handler would end the run as a failure
    try:
        yield RayCluster()
    finally:
        ray.shutdown()  # which ends this run's actors, and nothing else


def _reach(address: str) -> None:
    """Ray itself would try a wrong address for minutes."""
    head = urlsplit(f"//{address}")
    if not head.port:
        raise ValueError("expected the head node's host:port, or auto")
    socket.create_connection((head.hostname, head.port), timeout=10).close()


def _start_actors() -> list[Node]:
    offered = {each["NodeID"]: int(each["Resources"].get("CPU", 0)) for each in ray.nodes() if each["Alive"]}
    starting = {(node := Node(*each)).actor.node.remote(): node for each in sorted(offered.items()) if each[1]}
    ray.wait(list(starting), num_returns=len(starting), timeout=_START_SECONDS)
    started, cause = [], "none has processors"
    for answer, node in starting.items():
        try:
            ray.get(answer, timeout=0)
            started.append(node)
        except RayError as error:
            cause = "its processors are in use" if isinstance(error, TimeoutError) else str(error)
            log.warning("Ray node %s is left out: %s", node.node_id, cause)
            ray.kill(node.actor)
    if not started:
        raise TrainingError(f"no node of the Ray cluster can train: {cause}")
    log.info("training on %d Ray nodes with %d processors", len(started), sum(node.cpus for node in started))
    return started
