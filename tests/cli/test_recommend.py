import polars as pl

from tests.support.samples import checkerboard
from tests.support.server import nextpick


def test_recommend_gives_the_lists_that_the_api_gives(serve, tmp_path):
    server = serve(forked=True)
    server.call("POST", "/ratings", checkerboard())
    server.call(
        "POST", "/items", [{"item_id": "i0", "title": "=1+1 [red]\x1b[2J"}, {"item_id": "i6", "available": False}]
    )
    server.retrain(models={"item_knn": {}}, only=True, force=True)
    server.call("DELETE", "/users/u39")

    shown = nextpick(server.data_dir, "recommend", "u0", "-n", 3).stdout
    assert [line.split()[1] for line in shown.splitlines()[1:4]] == server.listed("u0", n=3)
    assert "=1+1 [red] [2J" in shown

    mailing = nextpick(server.data_dir, "recommend", "--all", "-n", 3, "--explain").stdout
    nextpick(server.data_dir, "recommend", "--all", "-n", 3, "--output", tmp_path / "all.parquet")
    expected = [(f"u{user}", item) for user in range(39) for item in server.listed(f"u{user}", n=3)]
    for table in (pl.read_csv(mailing.encode()), pl.read_parquet(tmp_path / "all.parquet")):
        assert table.select("user_id", "item_id").rows() == expected
    assert ",'=1+1" in mailing and ",=1+1" not in mailing

    server.call("POST", "/items", [{"item_id": f"i{number}", "attributes": {"price": number}} for number in range(20)])
    server.call("PUT", "/admin/scenarios/mail", {"n": 2, "include_seen": True, "fields": ["price"], "cap": {"hue": 1}})
    where = '{"price": {"gte": 15}}'
    flags = "--users", "-", "--scenario", "mail", "--where", where
    run = nextpick(server.data_dir, "recommend", *flags, stdin="u7\nstranger\nu2\nu7\n")
    assert pl.read_csv(run.stdout.encode()).select("user_id", "item_id", "attributes").rows() == [
        (user, item, f'{{"price":{item[1:]}}}')
        for user in ("u7", "stranger", "u2")
        for item in server.listed(user, scenario="mail", where=where)
    ]
    assert run.stdout.count("\n") == 7 and "'hue'" in run.stderr and "'stranger'" in run.stderr


def test_recommend_wants_one_user_or_all(tmp_path):
    assert "--all" in nextpick(tmp_path, "recommend").stderr
