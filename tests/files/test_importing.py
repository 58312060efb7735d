import polars as pl
import pytest
from hypothesis import given
from hypothesis import settings as trials
from hypothesis import strategies as st

from app.config import Scale, Settings
from app.data.records import RatingColumns
from app.errors import Conflict, InvalidInput
from app.files import backup
from app.files.export import export
from app.files.importing import apply, grouping, stage
from app.files.options import ReadOptions
from app.store import events, items, jobs, ratings, staging, state, users
from app.store.engine.migration import open_store
from app.store.feeds import tables

KINDS = "items", "users", "ratings", "events"
RATINGS = "".join(f"user{user},item{item},{user + item}\n" for item in range(3) for user in range(5))


def contents(database):
    with database.reading() as transaction:
        return {kind: list(tables.exported(transaction, kind)) for kind in KINDS}


def everything(database, names=tables.NAMES):
    with database.reading() as transaction:
        return [list(tables.dump(transaction, name)) for name in names]


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(stage, "PART_ROWS", 4)
    monkeypatch.setattr(grouping, "HELD_ROWS", 2)
    monkeypatch.setattr("app.files.formats.source.BLOCK_BYTES", 40)


def test_importing_twice_changes_nothing(settings, database, load, small_parts):
    files = {"ratings": RATINGS, "events": "user,item,plays\n" + "ann,a,2\n" * 12 + "ann,a,3\n"}
    files |= {"items": "id,title,price\na,A,1.5\n", "users": "id,age\nann,30\n"}
    assert [load(settings, database, *file)["changed"] for file in files.items()] == [15, 13, 1, 1]
    before = database.read(state.get)
    assert [load(settings, database, *file)["changed"] for file in files.items()] == [0] * 4
    assert (database.read(state.get), before.scale) == (before, Scale(0, 10))


@pytest.mark.parametrize("run", [1, 7, 40_000])
def test_every_cell_of_a_large_file_is_stored_in_its_own_row(settings, database, load, run):
    """Staged columns are coded by their values or their runs, or not at all."""
    times, weights = ([None, 1_600_000_000_000, 1_700_000_000_000], [None, 2.5])
    rows = [
        (f"u{n // run}", f"i{n * 7 % 40_001}", n % 11 / 2, times[n // run % 3], weights[n // run % 2])
        for n in range(34_000)
    ]
    lines = (",".join("" if cell is None else str(cell) for cell in row) for row in rows)
    load(settings, database, "ratings", "\n".join(["user_id,item_id,rating,timestamp,weight", *lines]))
    assert [row[:5] for batch in contents(database)["ratings"] for row in zip(*batch, strict=True)] == sorted(rows)


@pytest.mark.parametrize("in_order", [True, False])
def test_long_ids_are_held_fewer_at_a_time(tmp_path, monkeypatch, in_order):
    monkeypatch.setattr(grouping, "_HELD_BYTES", 20_000)
    rows = pl.DataFrame(
        {"user_id": [f"{n // 3 if in_order else n % 701:0200}" for n in range(3000)], "row": range(3000)}
    )
    with (tmp_path / "spill").open("w+b") as spill:
        by_user = grouping.ByUser(spill)
        for frame in rows.iter_slices(20):
            by_user.add(frame)
        frames = [frame for frame, _ in by_user.groups()]
    assert max(map(len, frames)) < 250
    assert pl.concat(frames).sort("user_id", maintain_order=True).equals(rows.sort("user_id", maintain_order=True))


def test_a_refused_file_stores_nothing(settings, database, load, small_parts):
    before = everything(database)
    with pytest.raises(InvalidInput, match="line 16"):
        load(settings, database, "ratings", RATINGS + "ann,a,good\n")
    assert everything(database) == before


def test_a_store_with_ratings_keeps_its_scale(settings, database, load):
    database.write(ratings.upsert, RatingColumns(["ann"], ["a"], [4.0], [None], [None]))
    with pytest.raises(InvalidInput, match=r"0\.\.5"):
        load(settings, database, "ratings", RATINGS)


def test_further_columns_join_the_attributes_that_an_item_has(settings, database, load):
    load(settings, database, "items", "id,title,price\na,A,1.5\n")
    load(settings, database, "items", "id,title,brand\na,,Acme\n")
    item = database.read(items.get, "a")
    assert (item.title, item.attributes) == ("A", {"price": 1.5, "brand": "Acme"})


def test_another_replica_finishes_an_import_without_the_erased(settings, database, saved, small_parts, tmp_path):
    stage.accept(settings, database, "ratings", saved(RATINGS), ReadOptions())
    stage.accept(settings, database, "users", saved("id,town\nuser1,Ulm\nuser2,Hof\n"), ReadOptions())

    def die(fraction, stage):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        apply.apply(settings, database, first := database.write(jobs.claim, jobs.IMPORT), die)
    assert 0 < database.read(state.counts).ratings < 15
    database.write(users.erase, "user1")
    database.write(users.merge, "heir", "user3")
    assert not any(word in str(everything(database)) for word in ("user1", "user3", "Ulm"))

    elsewhere = Settings(data_dir=tmp_path / "elsewhere")
    second = database.write(jobs.claim, jobs.IMPORT, lambda job: True)
    with pytest.raises(jobs.LeaseLost):
        apply.apply(settings, database, first)
    apply.apply(elsewhere, database, second)
    apply.apply(elsewhere, database, database.write(jobs.claim, jobs.IMPORT))
    assert database.read(state.counts) == (12, 0, 4, 3)
    assert (len(database.read(ratings.page, "heir", 0, 9)), everything(database, ["staged"])) == (3, [[]])


def test_cancelled_and_abandoned_imports_are_cleared_away(settings, database, saved, monkeypatch):
    _, job = stage.accept(settings, database, "ratings", saved(RATINGS), ReadOptions())
    database.write(staging.put, "draft", 0, [staging.Part("[]", "{}")])
    assert database.read(staging.unwanted) == []
    monkeypatch.setattr(staging, "ABANDONED_AFTER_SECONDS", -1)
    assert database.read(staging.unwanted) == ["draft"]
    database.write(jobs.cancel, job.job_id)
    apply.tidy(settings, database)
    assert everything(database, ["staged", "ratings"]) == [[], []]


AWKWARD = st.sampled_from(
    ["=1+1", "'", "'=", "-3", "@a", '"', "NA", "NULL", "007", "12.0", "a,b", "a|b", "[x]", "item_id"]
)
TEXT = AWKWARD | st.text(" \t\r\n\"',;|=\\é李🙂a", max_size=6)
IDS = AWKWARD | st.text("\"',;|=\\é李🙂a", min_size=1, max_size=4)
TIMES = st.none() | st.integers(-(10**12), 10**12)
WEIGHTS = st.floats(1e-9, 1e9) | st.just(1.125)
ATTRIBUTES = st.dictionaries(IDS, TEXT | st.booleans() | st.integers(-(2**62), 2**62) | st.floats(-1e9, 1e9))
ITEM = {"title": TEXT, "text": TEXT, "categories": st.lists(IDS), "attributes": ATTRIBUTES, "available": st.booleans()}
ITEM |= {"embedding": st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=3)}
EVENT = {
    "timestamp": TIMES,
    "weight": WEIGHTS,
    "event_id": IDS,
    "order_id": IDS,
    "list_id": IDS,
    "value": st.floats(-1e9, 1e9),
}


def some(strategy):
    return st.lists(strategy, min_size=1, max_size=6)


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    both = [Settings(data_dir=tmp_path_factory.mktemp("store")) for _ in range(2)]
    return [(settings, open_store(settings)) for settings in both]


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
@given(
    rated=some(st.tuples(IDS, IDS, st.floats(0, 5), TIMES, st.none() | WEIGHTS)),
    happened=some(st.fixed_dictionaries({"user_id": IDS, "item_id": IDS, "type": IDS}, optional=EVENT)),
    catalogue=some(st.fixed_dictionaries({"item_id": IDS}, optional=ITEM)),
    people=some(st.fixed_dictionaries({"user_id": IDS, "attributes": ATTRIBUTES, "ignored": st.booleans()})),
    deleted=IDS,
)
@trials(max_examples=8)
def test_an_export_imports_again_unchanged(stores, load, format, rated, happened, catalogue, people, deleted):
    (settings, source), (_, copy) = stores
    for database in (source, copy):
        with database.writing() as transaction:
            for name in (*KINDS, "kept_ratings", "kept_events", "revisions", "imports"):
                transaction.sql(f"DELETE FROM {name}")
    with source.writing() as transaction:
        ratings.upsert(transaction, RatingColumns(*zip(*rated, strict=True)))
        events.add(transaction, happened * 2, undated=transaction.now)  # undated twins, in one millisecond
        items.upsert(transaction, catalogue)
        items.delete(transaction, deleted)
        users.upsert(transaction, people)
    for kind in KINDS:
        export(source, kind, format, path := settings.data_dir / "export")
        load(*stores[1], kind, path)
        assert load(*stores[0], kind, path)["changed"] == 0
    assert contents(copy) == contents(source)


def test_csv_keeps_spaces_at_the_ends_of_text(settings, database, load, tmp_path):
    database.write(items.upsert, [{"item_id": "a", "title": " Up ", "text": "\t"}, {"item_id": "b"}])
    export(database, "items", "csv", tmp_path / "out")
    assert load(settings, database, "items", tmp_path / "out")["changed"] == 0


def test_csv_keeps_formulas_as_text(settings, database, tmp_path):
    database.write(items.upsert, [{"item_id": "-1", "title": "=SUM(A1)", "text": "it's"}])
    export(database, "items", "csv", tmp_path / "out")
    assert (tmp_path / "out").read_text().splitlines()[1] == "'-1,'=SUM(A1),it's,,,true,false,"


@pytest.fixture(scope="module")
def backed_up(tmp_path_factory, load, saved):
    settings = Settings(data_dir=tmp_path_factory.mktemp("original"))
    database = open_store(settings)
    load(settings, database, "ratings", RATINGS)
    load(settings, database, "events", "user,item,type\nann,a,view\n")
    load(settings, database, "items", 'id,title,price,available\na,"A\\""\nB",1.5,no\n')
    database.write(users.erase, "user0")
    stage.accept(settings, database, "ratings", saved("late,a,1\n"), ReadOptions())
    backup.back_up(database, path := settings.data_dir / "backup", lambda version: None)
    return database, path


def test_a_backup_restores_to_either_database_with_its_numbers(settings, database, backed_up, tmp_path):
    original, path = backed_up
    backup.restore(database, path, tmp_path, None)
    assert everything(database) == everything(original)
    with pytest.raises(Conflict, match="not empty"):
        backup.restore(database, path, tmp_path, None)
    apply.apply(settings, database, database.write(jobs.claim, jobs.IMPORT))
    database.write(events.add, [{"user_id": "ann", "item_id": "a", "type": "buy"}])
    database.write(jobs.submit, jobs.RETRAIN, {})
    assert database.read(state.counts)[:2] == (13, 2)
    backup.back_up(database, tmp_path / "again", lambda version: None)
    backup.restore(third := open_store(Settings(data_dir=tmp_path / "third")), tmp_path / "again", tmp_path, None)
    assert everything(third) == everything(database)


def test_a_damaged_or_newer_backup_stores_nothing(database, backed_up, saved, tmp_path, monkeypatch):
    content, before = backed_up[1].read_bytes(), everything(database)
    at = content.index(b"tables/events/0.json") + 30
    for damaged in (content[:-30], content[:at] + b"\0\0\0" + content[at + 3 :], b""):
        with pytest.raises(InvalidInput, match="not a whole"):
            backup.restore(database, saved(damaged), tmp_path, None)
    monkeypatch.setattr(backup, "FORMAT", 0)
    with pytest.raises(InvalidInput, match="upgrade"):
        backup.restore(database, backed_up[1], tmp_path, None)
    assert everything(database) == before


def test_an_orders_lines_keep_their_order_and_money(settings, database, load):
    lines = "InvoiceNo,StockCode,Quantity,InvoiceDate,UnitPrice,CustomerID\n" + "".join(
        f"{invoice},{item},{quantity},2011-03-14,£1.10,ann\n"
        for invoice, item, quantity in [(1, "a", 3), (1, "b", 3), (1, "a", 2), (2, "a", 3), (2, "a", 3)]
    )
    summaries = [load(settings, database, "events", lines) for _ in range(2)]
    assert [(each["changed"], each["repeats"]) for each in summaries] == [(5, 0), (0, 5)]
    stored = sorted((each.order_id, each.value) for each in database.read(events.page, "ann", 0, 9))
    assert stored == [("1", 2.2), ("1", 3.3), ("1", 3.3), ("2", 3.3), ("2", 3.3)]


def test_equal_sales_count_on_each_day_and_a_trackers_retry_does_not(settings, database, load):
    sales = "user,item,quantity,price,date\n" + "ann,a,1,2,2011-03-14\nann,a,1,2,2011-03-15\n" * 3
    tracked = "user,item,event,order_id,date\n" + "bob,a,purchase,7,2011-03-14\n" * 2
    assert [load(settings, database, "events", each)["changed"] for each in (sales, sales, tracked)] == [6, 0, 1]


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_an_export_carries_which_rows_were_a_bulk_load(stores, load, format):
    (settings, source), (_, copy) = stores
    rows = [{"user_id": format, "item_id": str(n), "type": "view", "rating": 3.0} for n in range(101)]
    for kind, post in (("ratings", ratings.post), ("events", events.post)):
        source.write(post, [rows[1:], rows[:1]])
        export(source, kind, format, path := settings.data_dir / "export")
        load(*stores[1], kind, path)
        [columns] = contents(copy)[kind]
        flags = [bulk for user_id, bulk in zip(columns[0], columns[-1], strict=True) if user_id == format]
        assert (flags.count(True), flags.count(None)) == (100, 1)


def test_a_catalogue_is_stored_once_for_each_id_in_whatever_order(settings, database, load, monkeypatch):
    monkeypatch.setattr(stage, "_DESCRIBED_ROWS", 2)
    load(settings, database, "ratings", "ann,d,1\nann,b,2\n")
    content = "id,title,size,colour\na,A,S,\nb,B,S,red\nc,,,\nd,D,,\nb,,M,\na,A2,,blue\n"
    summaries = [load(settings, database, "items", content) for _ in range(2)]
    assert [(each["rows"], each["changed"]) for each in summaries] == [(4, 4), (4, 0)]
    stored = [(item.title, item.attributes) for item in (database.read(items.get, id_) for id_ in "abd")]
    assert stored == [("A2", {"size": "S", "colour": "blue"}), ("B", {"size": "M", "colour": "red"}), ("D", None)]
