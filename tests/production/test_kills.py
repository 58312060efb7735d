"""SIGKILL at random moments, under writes, imports, fits and publishes."""

import random
import time
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial

import httpx
import psutil

from app.store import jobs, state, versions
from tests.support.load import QUICK, first_model, repeating, served_version
from tests.support.samples import START
from tests.support.server import eventually

WRITERS, BLOCKS_EACH, BATCH_ROWS, IMPORT_ROWS = 3, 8, 60, 1500


def small_import_parts():
    """So that a small file takes many transactions, as a large one does."""
    from app.files.importing import stage

    stage.PART_ROWS = 50


class Ledger:
    """Each write overwrites one block of ratings whole, and stamps every row with the write's serial number.

    A block whose rows differ is therefore a half batch, and one with too low a number has lost a write.
    """

    def __init__(self):
        self.sent, self.acknowledged = Counter(), Counter()
        self.events, self.version = set(), None

    def rows(self, block, count):
        self.sent[block] += 1
        serial = self.sent[block]
        return [(f"{block}/{n // 30}", f"i{n % 30}", (serial + n) % 6, START + serial) for n in range(count)]

    def rate(self, server, writer):
        block = f"writer{writer}-{random.randrange(BLOCKS_EACH)}"
        names = ("user_id", "item_id", "rating", "timestamp")
        server.call("POST", "/ratings", [dict(zip(names, row, strict=True)) for row in self.rows(block, BATCH_ROWS)])
        self.acknowledged[block] = self.sent[block]

    def view(self, server):
        self.sent["events"] += 1
        batch = f"views{self.sent['events']}"
        server.call("POST", "/events", [{"user_id": f"u{n}", "item_id": "i0", "type": batch} for n in range(3)])
        self.events.add(batch)

    def load_file(self, server):
        lines = (",".join(map(str, row)) for row in self.rows("file", IMPORT_ROWS))
        reply = server.post("/admin/import/ratings", content="\n".join(["user_id,item_id,rating,timestamp", *lines]))
        if "was killed" in reply.text:
            return
        assert reply.status_code == 202, reply.text
        self.acknowledged["file"] = self.sent["file"]
        eventually(lambda: server.call("GET", f"/admin/jobs/{reply.json()['job_id']}")["finished"])

    def retrain(self, server):
        job = server.call("POST", "/admin/retrain", QUICK, wait="true")
        assert job["status"] == "succeeded" or "worker died" in job["error"] or "SIGKILL" in job["error"], job
        self.version = job["model_version"] or self.version

    def check(self, replicas):
        blocks = defaultdict(Counter)
        for user, stamp, count in replicas.sql(
            "SELECT user_id, timestamp, count(*) FROM ratings JOIN users ON number = user_number GROUP BY 1, 2"
        ):
            blocks[user.partition("/")[0]][stamp // 1000 - START] += count
        for block in set(self.sent) - {"events"}:
            serial = max(blocks[block], default=0)
            whole = {serial: IMPORT_ROWS if block == "file" else BATCH_ROWS} if serial else {}
            assert blocks[block] == whole, f"{block} is half written"
            assert self.acknowledged[block] <= serial <= self.sent[block], f"{block} lost a write"
        events = dict(replicas.sql("SELECT type, count(*) FROM events GROUP BY 1"))
        assert self.events <= set(events) and set(events.values()) <= {3}
        assert replicas.database.read(versions.live).version[:15] >= self.version[:15]  # names begin with the time


def until_cut_off(action):
    def guarded():
        with suppress(httpx.TransportError):
            action()

    return guarded


def interrupted_work(replicas):
    with replicas.database.reading() as transaction:
        running = [job for job in jobs.recent(transaction, 20) if job.status == "running"]
        recorded = {each.version for each in versions.history(transaction)}
    replicas.database.close()  # so that it is the restarted service that holds SQLite's log open
    newest = max(path.name for path in replicas.versions.iterdir())
    found = [job.kind for job in running]
    found += ["half-applied import" for job in running if job.kind == jobs.IMPORT and 0 < job.progress < 1]
    return found + (["publish"] if newest > max(recorded) else [])


def at_any_time(replicas, server, chance):
    time.sleep(chance.uniform(0, 0.6))


def while_an_import_is_stored(replicas, server, chance):
    eventually(lambda: replicas.sql("SELECT 1 FROM jobs WHERE kind = 'import' AND status = 'running'"), pause=0.01)
    time.sleep(chance.uniform(0, 0.3))


def while_a_version_is_published(replicas, server, chance):
    before = set(replicas.versions.iterdir())
    eventually(lambda: set(replicas.versions.iterdir()) - before, pause=0.002)
    time.sleep(chance.uniform(0, 0.04))


def after_one_child_was_killed_alone(replicas, server, chance):
    at_any_time(replicas, server, chance)
    with suppress(psutil.NoSuchProcess):
        chance.choice(eventually(server.children)).kill()
    at_any_time(replicas, server, chance)


# Imports and publishes are too short to be met often by chance alone.
MOMENTS = [at_any_time, while_an_import_is_stored, while_a_version_is_published, after_one_child_was_killed_alone]


def test_no_kill_loses_a_write_halves_a_batch_or_breaks_a_model(replicas, long, tmp_path):
    chance, ledger, interrupted = random.Random(0), Ledger(), Counter()
    restart = partial(replicas.serve, data_dir=tmp_path / "service", forked=small_import_parts)
    server = restart()
    ledger.version = first_model(server)

    for number in range(rounds := 200 if long else 5):
        load = [partial(ledger.rate, server, writer) for writer in range(WRITERS)]
        load += [partial(each, server) for each in (ledger.view, ledger.load_file, ledger.retrain, served_version)]
        with repeating(*map(until_cut_off, load), pause=0.03):
            MOMENTS[number % len(MOMENTS)](replicas, server, chance)
            server.kill()
        server.close()
        interrupted.update(interrupted_work(replicas))

        server = restart()
        assert server.call("GET", "/admin/stats")["model_fault"] is None and served_version(server)
        eventually(lambda: not replicas.database.read(jobs.unfinished, jobs.IMPORT))
        ledger.check(replicas)

    assert server.retrain(**QUICK)["model_version"] == replicas.database.read(state.get).live_version
    eventually(lambda: len(list(replicas.versions.iterdir())) == len(replicas.database.read(versions.history)))
    assert not [each.log for each in replicas.started if "Traceback" in each.log]
    print(f"{rounds} kills, {ledger.sent.total()} batches and files sent; interrupted: {dict(interrupted)}")
    assert ledger.acknowledged["file"] and ledger.events
    assert not long or {"retrain", "publish", "half-applied import"} <= set(interrupted)
