"""An import that is running while its database comes back from an earlier copy, as after a failover."""

import sqlite3
from contextlib import closing

import pytest

from app.files.importing import stage
from app.files.importing.apply import apply
from app.files.options import ReadOptions
from app.store import items, jobs, ratings


def copy_database(source, target):
    with closing(sqlite3.connect(source)) as origin, closing(sqlite3.connect(target)) as destination:
        origin.backup(destination)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_an_import_uses_no_item_number_that_the_database_has_lost(settings, database, saved, tmp_path, monkeypatch):
    live, copy = settings.data_dir / "nextpick.db", tmp_path / "copy.db"

    def go_back():
        copy_database(copy, live)
        database.write(items.upsert, [{"item_id": "takes-the-number-of-b"}])

    after_each_part = iter([lambda: copy_database(live, copy), go_back])
    monkeypatch.setattr(stage, "PART_ROWS", 1)
    file = saved("user_id,item_id,rating\nann,a,1\nann,b,2\nann,c,3\n")
    stage.accept(settings, database, "ratings", file, ReadOptions())
    job = database.write(jobs.claim, jobs.IMPORT)
    apply(settings, database, job, lambda *_: next(after_each_part, lambda: None)())
    assert {row.item_id for row in database.read(ratings.page, "ann", 0, 9)} == {"a", "b", "c"}
