import gzip
import subprocess
import sys

import orjson

from app.config import Settings
from app.data.records import RatingColumns
from app.store import jobs, ratings, state
from app.store.engine.migration import open_store
from tests.support.samples import checkerboard
from tests.support.server import COMMAND, environment, eventually, nextpick


def test_files_go_in_and_out_of_a_running_service_and_its_backup_serves_the_same(serve, tmp_path):
    server = serve(max_import_bytes="1MiB")
    rows = orjson.dumps(checkerboard())

    def post(content, path="ratings", **query):
        return server.post(f"/admin/import/{path}", content=content, params=query)

    refused = post(b"a,b,1\na,c,good\n")
    assert (refused.status_code, refused.json()["code"]) == (422, "bad_row")
    assert [post(b" " * (2 << 20)).status_code, post(b"", "cats").status_code] == [413, 404]
    assert post(rows, encoding="rot13").status_code == 422
    question = post(b"a,b,-1\na,c,7\n").json()["question"]
    assert (question["option"], [choice["value"] for choice in question["choices"]]) == ("unrated", ["-1", "none"])
    tried = post(rows, dry_run=True, name="board.json").json()["summary"]
    assert (tried["rows"], tried["name"], len(tried["preview"])) == (len(checkerboard()), "board.json", 5)
    assert server.call("GET", "/admin/stats")["ratings"] == 0
    job = post(gzip.compress(rows), wait=True).json()
    assert (job["status"], job["summary"]["changed"]) == ("succeeded", len(checkerboard()))

    exported = server.get("/admin/export/ratings").text
    again = nextpick(server.data_dir, "import", "ratings", "-", stdin=exported)
    assert again.stdout.endswith(f"{len(checkerboard()):,} ratings: 0 new or changed.\n"), again.stderr

    server.retrain(models={"baseline": {}}, only=True)
    assert nextpick(server.data_dir, "backup", tmp_path / "backup").returncode == 0
    assert nextpick(tmp_path / "other", "restore", tmp_path / "backup").returncode == 0
    path = "/users/{user_id}/recommendations?track=false".format(**checkerboard()[0])
    assert serve(data_dir=tmp_path / "other").call("GET", path) == server.call("GET", path)


def test_the_next_import_completes_one_whose_process_was_killed(tmp_path):
    file, database = tmp_path / "ratings", open_store(Settings(data_dir=tmp_path))
    file.write_text("".join(f"{row // 100},{row % 100},3\n" for row in range(200_000)))
    with subprocess.Popen([COMMAND, "import", "ratings", file], env=environment(tmp_path)) as process:
        eventually(lambda: database.read(jobs.recent, 1) or process.poll() is not None)
        process.kill()
    assert nextpick(tmp_path, "import", "ratings", "-", stdin="ann,a,1\n").returncode == 0
    assert database.read(state.counts).ratings == 200_001


def test_serving_and_storing_do_not_load_polars():
    check = (
        "import sys, app.api.application, app.cli.main, app.files.importing.apply; sys.exit('polars' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_first_import_prints_its_report_and_no_log(tmp_path):
    first = nextpick(tmp_path, "import", "ratings", "-", stdin="ann,a,1\n")
    assert (first.stdout.splitlines()[-1], first.stderr) == ("Imported 1 rating: 1 new or changed.", "")


def test_an_export_ends_quietly_when_its_reader_does(tmp_path):
    database, rows = open_store(Settings(data_dir=tmp_path)), 20_000  # more than a pipe holds
    users, nothing = [f"u{row}" for row in range(rows)], [None] * rows
    database.write(ratings.upsert, RatingColumns(users, ["dune"] * rows, [4.0] * rows, nothing, nothing))
    database.close()
    command = f"'{COMMAND}' export ratings | head -1"
    ended = subprocess.run(command, shell=True, env=environment(tmp_path), capture_output=True, text=True)
    assert ended.stdout.startswith("user_id,") and ended.stderr == ""
