"""`nextpick evaluate` and `nextpick train`."""

import json

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from app.cli.main import commands
from app.config import Settings
from app.errors import InvalidInput
from app.files.options import ReadOptions
from app.store.engine.migration import open_store
from tests.support.samples import START, checkerboard
from tests.support.server import nextpick


def write(path, *columns):
    rows = [columns, *([row[name] for name in columns] for row in checkerboard(users=60, items=30))]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "ratings.csv", "user_id", "item_id", "rating", "timestamp")


@pytest.fixture
def evaluate(tmp_path):
    def run(*arguments):
        env = {"NEXTPICK_DATA_DIR": str(tmp_path / "data"), "NEXTPICK_THREADS": "1"}
        return CliRunner().invoke(commands, ["evaluate", *map(str, arguments)], env=env, catch_exceptions=False).stdout

    return run


def test_the_table_compares_the_default_with_the_core_models(evaluate, file, tmp_path):
    held, table, verdict = evaluate(file, "-n", 5).split("\n\n")
    assert "replayed, for lists; 10% at random for predictions" in held and verdict.startswith("default: In a replay")
    header, *rows = (line.split() for line in table.splitlines())
    assert header == ["model", "RMSE", "MAE", "prec@5", "recall@5", "nDCG@5", "coverage", "novelty", "fit"]
    rmse = {row[0]: row[1] for row in rows}
    assert {"item_knn", "bias_svd", "svdpp", "counting"} <= set(rmse) and rmse["popular"] == "-"
    assert float(rmse["default"]) < float(rmse["baseline"]) / 2
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("split", ["random", "k-fold", "last-n", "time"])
def test_every_split_grades_the_named_models(evaluate, file, split):
    models = json.loads(evaluate(file, "--split", split, "--model", 'item_knn={"neighbors": 5}', "--json"))["models"]
    assert set(models) == {"popular", "baseline", "item_knn"}
    assert models["item_knn"]["ndcg"] > models["popular"]["ndcg"]


def test_lists_are_replayed_where_there_are_times_and_counting_follows_the_news(evaluate, tmp_path):
    """Everyone reads each day's article, which no model can have seen, and dislikes another."""
    rows = [
        f"u{user},{item}{day},{type_},{START + 86_400 * day + 60 * user}"
        for day in range(30)
        for user in range(40)
        for item, type_ in (("news", "view"), ("spam", "dislike"))
    ]
    (file := tmp_path / "events.csv").write_text("\n".join(["user,item,type,time", *rows]))
    found = json.loads(evaluate(file, "--events", "--model", "item_knn", "--json"))
    first_list = found["replay"]["first_list"]
    assert (found["split"], found["rating_split"], first_list["cases"]) == ("replay", None, 3 * 40)
    assert found["models"]["counting"]["ndcg"] > 0.95 and found["models"]["counting"]["precision"] <= 0.1
    assert first_list["ndcg"] == pytest.approx(found["models"]["item_knn"]["ndcg"], abs=1e-5)
    assert first_list["outcome"] != "better"


def test_one_split_serves_ratings_and_lists_if_it_is_named_or_there_are_no_times(evaluate, file, tmp_path):
    undated = write(tmp_path / "undated.csv", "user_id", "item_id", "rating")
    for arguments, split in ((undated,), "random"), ((file, "--split", "replay"), "replay"):
        found = json.loads(evaluate(*arguments, "--model", "item_knn", "--json"))
        assert found["split"] == found["rating_split"] == split and {"rmse", "ndcg"} <= set(found["models"]["item_knn"])


def test_a_file_is_read_with_the_options_of_an_import(evaluate, tmp_path):
    file = tmp_path / "days.csv"
    rows = (
        f"{row['user_id']};{row['item_id']};{row['rating'] - 1},500;{row['timestamp'] % 999 + 43_000}"
        for row in checkerboard()
    )
    file.write_text("\n".join(["user_id;item_id;rating;timestamp", *rows]))
    found = json.loads(evaluate(file, "--model", "baseline", "--json", "--decimal", "comma", "--time-unit", "days"))
    assert (found["ratings"], found["liked_from"]) == (len(checkerboard()), 3.5)


def test_what_cannot_be_evaluated_says_why(evaluate, file, tmp_path):
    undated = write(tmp_path / "undated.csv", "user_id", "item_id", "rating")
    open_store(Settings(data_dir=tmp_path / "data")).close()
    for arguments, cause in [
        ((), "holds no ratings"),
        ((undated, "--split", "time"), "needs timestamps"),
        ((undated, "--split", "replay"), "needs timestamps"),
        ((file, "--split", "last-n", "--last", 500), "needs more data"),
        ((file, "--model", "magic"), "no model 'magic'"),
        ((file, "--model", "svdpp=factors"), "must be JSON"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            evaluate(*arguments)


def test_train_prints_the_verdict_or_fails_with_the_rejection(evaluate, file, tmp_path):
    folder = tmp_path / "data"
    assert nextpick(folder, "import", "ratings", file).returncode == 0
    assert json.loads(evaluate("--model", "baseline", "--json"))["ratings"] == 1200
    trained = nextpick(folder, "train", "--model", "item_knn", "--only")
    assert "RMSE" in trained.stdout and "is live" in trained.stdout
    by_item = "".join(f"v{user},i{item},{1 + item % 5}\n" for user in range(80) for item in range(30))
    assert nextpick(folder, "import", "ratings", "-", stdin=f"user,item,rating\n{by_item}").returncode == 0
    rejected = nextpick(folder, "train", "--model", 'funk_svd={"epochs": 1, "learning_rate": 1e-6}', "--only")
    assert rejected.returncode == 1 and "Rejected: funk_svd predicts ratings clearly worse" in rejected.stderr


@pytest.mark.parametrize(("command", "lacking"), [("import", set()), ("evaluate", {"event_type"})])
def test_a_command_that_reads_files_has_a_flag_for_each_option(command, lacking):
    flags = {flag.name for flag in get_command(commands).commands[command].params}
    assert ReadOptions.model_fields.keys() - flags == lacking
