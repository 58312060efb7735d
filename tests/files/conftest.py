import itertools

import orjson
import pytest

from app.files.importing.apply import apply
from app.files.importing.stage import accept
from app.files.options import ReadOptions
from app.files.parsing.reader import read_file
from app.files.parsing.report import ReadReport
from app.store import jobs


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Writes text or bytes to a new file."""
    folder, numbers = tmp_path_factory.mktemp("saved"), itertools.count()

    def save(content):
        if not isinstance(content, str | bytes):
            return content
        path = folder / str(next(numbers))
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def read(saved, tmp_path_factory):
    """Gives a file's rows and summary, with no store."""
    scratch = tmp_path_factory.mktemp("scratch")

    def unused(frame):
        return [
            each.name for each in frame if each.name in ("order_id", "value", "list_id", "bulk") and not each.count()
        ]

    def read_rows(content, kind="ratings", scale=None, limit=1 << 30, **given):
        options = ReadOptions(**given)
        report = ReadReport(kind, options.skip_bad_rows)
        with read_file(saved(content), options, scale, limit, report, scratch) as checked:
            if kind in ("items", "users"):
                return [orjson.loads(row) for _, row in checked.by_id.rows()], report.summary()
            frames = (frame.drop(unused(frame)) for frame, _ in checked.interactions())
            return [row for frame in frames for row in frame.rows()], report.summary()

    return read_rows


@pytest.fixture(scope="session")
def load(saved):
    """Imports a file to its end, and gives the summary."""

    def load_file(settings, database, kind, content, **given):
        _, job = accept(settings, database, kind, saved(content), ReadOptions(**given))
        apply(settings, database, database.write(jobs.claim, jobs.IMPORT))
        return database.read(jobs.get, job.job_id).result["summary"]

    return load_file
