"""Any sequence of writes leaves the store as a plain replay of them would, leaving out the imports that were undone."""

import itertools
import random

import orjson
import pytest

from app.config import Scale
from app.files.importing import undo
from app.files.importing.apply import apply
from app.files.importing.stage import accept
from app.files.options import ReadOptions
from app.store import events, imports, items, jobs, loads, ratings, state, users
from app.store.engine import schema
from app.store.feeds import tables
from app.store.numbering import last_number
from tests.support.stored_histories import UNTRAINED, entries, read, train
from tests.support.writes import delete_load

USERS, ITEMS = ("ann", "bob", "cyd"), ("a", "b", "c")
START = 1_600_000_000_000


class Model:
    """The rules of the manual, on dictionaries."""

    def __init__(self, writes):
        self.ratings, self.events, self.items, self.users = {}, {}, {}, {}
        self.counts = [getattr(self, name)(*arguments) for name, *arguments in writes]

    def add_ratings(self, rows):
        before = dict(self.ratings)
        for row in rows:
            self._rate(row["user_id"], row["item_id"], row["timestamp"], row["rating"])
        return sum(before.get(pair) != rating for pair, rating in self.ratings.items())

    def _rate(self, user, item, timestamp, rating):
        if timestamp >= self.ratings.get((user, item), (0,))[0]:
            self.ratings[user, item] = timestamp, rating

    def add_events(self, rows):
        before = len(self.events)
        for row in rows:
            name = row["event_id"] or (row["timestamp"], row["order_id"], row["weight"])
            self.events.setdefault((row["user_id"], row["item_id"], row["type"], name), row)
        return len(self.events) - before

    def add_items(self, rows):
        for row in rows:
            item = self.items.setdefault(row["item_id"], {"title": None, "attributes": {}})
            item |= {name: row[name] for name in item if name in row}
            item["attributes"] = item["attributes"] | ({"size": row["size"]} if "size" in row else {})

    def add_users(self, rows):
        for row in rows:
            self.users[row["user_id"]] = row["attributes"]

    def delete_rating(self, user, item):
        self.ratings.pop((user, item), None)

    def delete_events(self, user, tests):
        self.events = {key: row for key, row in self.events.items() if key[0] != user or tests.items() - row.items()}

    def erase(self, user):
        self.ratings = {pair: rating for pair, rating in self.ratings.items() if pair[0] != user}
        self.delete_events(user, {})
        self.users.pop(user, None)

    def merge(self, user, visitor):
        for (owner, item), rating in list(self.ratings.items()):
            if owner == visitor:
                self._rate(user, item, *rating)
        self.add_events([row | {"user_id": user} for key, row in self.events.items() if key[0] == visitor])
        self.erase(visitor)

    def contents(self):
        return {
            "ratings": {(*pair, rating, time) for pair, (time, rating) in self.ratings.items()},
            "events": sorted(
                (*key[:3], *(str(row[name]) for name in ("timestamp", "weight", "event_id", "order_id")))
                for key, row in self.events.items()
            ),
            "items": {id_: item for id_, item in self.items.items() if any(item.values())},
            "users": {id_: attributes for id_, attributes in self.users.items() if attributes},
        }


def stored(database):
    with database.reading() as transaction:
        rows = {
            kind: [row for batch in tables.exported(transaction, kind) for row in zip(*batch, strict=True)]
            for kind in ("ratings", "events", "items", "users")
        }
    return {
        "ratings": {row[:4] for row in rows["ratings"]},
        "events": sorted((*row[:3], *map(str, (*row[3:6], row[7]))) for row in rows["events"]),
        "items": {
            row[0]: {"title": row[1], "attributes": orjson.loads(row[4] or "{}")}
            for row in rows["items"]
            if row[1] or row[4]
        },
        "users": {row[0]: orjson.loads(row[1]) for row in rows["users"] if row[1]},
    }, {row[0] for kind in ("items", "users") for row in rows[kind]}


def random_rows(rng, kind, imported):
    """Few enough values that rows often collide. Two users' ratings never tie, which the manual leaves to arrival."""

    def row():
        user, item, time = rng.choice(USERS), rng.choice(ITEMS), START + 1000 * rng.randrange(3)
        pair = {"user_id": user, "item_id": item}
        if kind == "ratings":
            return pair | {"rating": float(rng.randint(1, 2)), "timestamp": time + USERS.index(user)}
        if kind == "events":
            details = {"timestamp": time, "weight": rng.choice([1.0, 2.0]), "order_id": rng.choice([None, "o1"])}
            by_id = {"timestamp": START, "weight": 1.0, "order_id": "o1", "event_id": rng.choice(["e1", "e2"])}
            return pair | {"type": rng.choice(["view", "buy"])} | rng.choice([details | {"event_id": None}, by_id])
        if kind == "users":
            return {"user_id": "dee", "attributes": {rng.choice(["age", "floor"]): rng.randrange(2)}}
        fields = {"title": rng.choice("XY"), "attributes": {rng.choice(["size", "year"]): rng.randrange(2)}}
        fields |= {"size": rng.randrange(2)} if imported else {}  # a column that joins the attributes
        return {"item_id": item} | {name: value for name, value in fields.items() if rng.random() < 0.5}

    rows = [row() for _ in range(rng.randint(1, 5))]
    return list({(each["user_id"], each["item_id"]): each for each in rows}.values()) if kind == "ratings" else rows


@pytest.mark.parametrize("seed", range(2))
def test_the_store_agrees_with_the_model(settings, database, tmp_path, monkeypatch, seed):
    clock = itertools.count(imports.now())
    monkeypatch.setattr("app.store.engine.transaction.now", lambda: next(clock))
    monkeypatch.setattr(undo, "STEP_ROWS", 2)
    database.write(state.set_scale, Scale(0, 5))
    rng, writes, undoable, sent = random.Random(seed), {}, [], []
    post = {
        "ratings": lambda transaction, rows: ratings.post(transaction, [rows]),
        "events": lambda transaction, rows: events.post(transaction, [rows]),
        "items": items.upsert,
        "users": users.upsert,
    }
    others = {"delete_rating": ratings.delete, "delete_events": events.delete, "erase": users.erase}

    def run_job():
        apply(settings, database, job := database.write(jobs.claim, jobs.IMPORT))
        return database.read(jobs.get, job.job_id).result

    versions = [UNTRAINED]
    for step in range(90):
        action = rng.choices(["post", "import", "undo", "merge", "bad load", *others], [4, 6, 4, 1, 1, 1, 1, 0.3])[0]
        kind, (user, visitor) = rng.choices(list(post), [3, 3, 3, 1])[0], rng.sample(USERS, 2)
        rows = random_rows(rng, kind, action == "import")
        if kind in ("ratings", "events"):
            sent.append((kind, rows))
            kind, rows = rng.choice([sent[-1], rng.choice(sent[-6:])])  # a retry, half of the time
        if action == "post":
            writes[step] = f"add_{kind}", rows
            assert database.write(post[kind], rows) == Model(writes.values()).counts[-1]
        elif action == "import":
            (path := tmp_path / "file").write_bytes(orjson.dumps(rows))
            _, job = accept(settings, database, kind, path, ReadOptions())
            writes[job.job_id] = f"add_{kind}", rows
            undoable.append(job.job_id)
            assert Model(writes.values()).counts[-1] in (None, run_job()["summary"]["changed"])
        elif action == "undo" and undoable:
            del writes[job_id := undoable.pop(rng.randrange(len(undoable)))]
            preview, ids = database.read(imports.preview_undo, job_id), stored(database)[1]
            database.write(imports.submit_undo, job_id)
            assert run_job()["undo"] == preview
            assert len(ids - stored(database)[1]) == preview["users"] + preview["items"]
        elif action == "bad load" and kind in ("ratings", "events"):
            first = next(clock)
            database.write(post[kind], rows)
            delete_load(database, loads.Load(kind, first, next(clock)))
        elif action == "merge":
            database.write(users.merge, user, visitor)
            writes[step] = action, user, visitor
        elif action in others:
            test = rng.choice(
                [{"item_id": "a"}, {"type": "buy", "item_id": "b"}, {"event_id": "e1"}, {"order_id": "o1"}]
            )
            arguments = {"delete_rating": [rng.choice(ITEMS)], "delete_events": [test], "erase": []}[action]
            database.write(others[action], user, *arguments)
            writes[step] = action, user, *arguments
        model, (contents, ids) = Model(writes.values()), stored(database)
        assert contents == model.contents(), (step, action)
        assert ids >= {*model.items, *model.users, *(id_ for key in (*model.ratings, *model.events) for id_ in key[:2])}
        if numbers := list(range(1, database.read(last_number, schema.users) + 1)):
            for version in versions[-2:]:  # serving adds to what a version holds
                assert entries(read(database, numbers, version)) == entries(read(database, numbers)), step
        if step % 4 == 0:
            versions.append(train(database))
