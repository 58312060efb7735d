"""The manual's commands, run as a reader would run them."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from app.config import PREFIX, Settings
from benchmarks import results
from tests.support.server import COMMAND, Running, eventually, free_port, nextpick

ROOT = Path(__file__).parents[1]
PRELUDE = 'set -e; curl() { command curl --noproxy "*" --silent --fail-with-body "$@"; echo; }\n'


def blocks(page, language, port):
    text = (ROOT / page).read_text().replace(":8000", f":{port}")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def on_port(steps, port):
    """Joins a page's commands, with a wait for the service that they start."""
    ready = f"command curl --noproxy '*' -sfo /dev/null localhost:{port}/health/ready"
    serve = f"nextpick serve --port {port} &\nuntil {ready}; do kill -0 $!; sleep 0.2; done"
    return "".join(steps).replace("nextpick serve &", serve)


def recipe(page, folder):
    """Runs a page's commands, and returns the ids in each list that it got, and its other replies."""
    port = free_port()
    found = replies(on_port(blocks(page, "sh", port), port), folder)
    lists = [[entry["item_id"] for entry in reply["items"]] for reply in found if "items" in reply]
    return lists, [reply for reply in found if "items" not in reply]


def replies(script, folder):
    """Runs the script, stops whatever it leaves running, and returns the JSON lines that it printed."""
    env = os.environ | {"PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}", "NO_PROXY": "*"}
    with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
        command = ["bash", "-c", f"trap 'kill 0' EXIT; {PRELUDE}{script}\necho finished"]
        shell = subprocess.Popen(command, cwd=folder, env=env, stdout=out, stderr=err, start_new_session=True)
        try:
            shell.wait(600)
        except subprocess.TimeoutExpired:
            os.killpg(shell.pid, signal.SIGKILL)
    *lines, last = (folder / "out").read_text().splitlines() or [""]
    assert last == "finished", (lines, last, (folder / "err").read_text())
    return [json.loads(line.replace("'", '"') if line[0] == "[" else line) for line in lines if line[:1] in ("{", "[")]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What `make run` starts, with its address and what it printed."""
    folder, port = tmp_path_factory.mktemp("demo"), free_port()
    running = Running(folder / "real", "demo", "--port", port, "--folder", folder / "demo", forked=True)
    eventually(lambda: "Ctrl-C" in running.log or running.process.poll() is not None, 600)
    running.port = port
    yield running
    running.stop()


def test_the_demos_link_and_curl_lines_work_as_printed(demo, tmp_path):
    [(address, key)] = re.findall(r"(http://\S+)/#key=(\S+)", demo.log)
    stats = httpx.get(f"{address}/admin/stats", headers={"X-API-Key": key}, trust_env=False, verify=False).json()
    assert stats["model_version"] and demo.log.count(key) == 1 and not demo.data_dir.exists()
    listed, predicted, posted, mine = replies("".join(re.findall(r"^ +(?:curl|-d) .*\n", demo.log, re.M)), tmp_path)
    assert [entry["source"] for entry in listed["items"]] == ["model"] * 3 and predicted["source"] == "model"
    assert posted == {"accepted": 1, "stored": 1} and mine["items"][0]["source"] == "fold_in"


def test_the_demo_names_a_port_that_is_taken(demo, tmp_path):
    second = nextpick(tmp_path, "demo", "--port", demo.port, "--folder", tmp_path / "demo")
    assert second.returncode == 1 and f"port {demo.port} is in use" in second.stderr


def test_the_readmes_request_gets_the_reply_that_it_shows(demo, tmp_path):
    def shape(value):
        if isinstance(value, dict):
            return {name: shape(each) for name, each in value.items()}
        return [shape(each) for each in value] if isinstance(value, list) else type(value)

    requests = [block for block in blocks("README.md", "sh", demo.port) if block.startswith("curl")]
    shown = [json.loads(block) for block in blocks("README.md", "json", demo.port)]
    assert shown and shape(replies("".join(requests), tmp_path)) == shape(shown)


def test_the_guide_leads_from_a_file_to_a_sites_list(tmp_path):
    port = free_port()
    install, *steps = blocks("docs/guide.md", "sh", port)
    assert install.startswith("make install")  # as these tests were
    script = on_port(steps, port)
    (tmp_path / "pages.py").write_text(*blocks("docs/guide.md", "python", port))
    home, similar, predicted, basket, *posted, eve, site = replies(f"{script}{sys.executable} pages.py", tmp_path)

    assert {entry["title"] for entry in home["items"]} == {"Ubik", "Persuasion", "Middlemarch"}
    assert len(similar["items"]) == 2 and 0 <= predicted["rating"] <= 5
    assert {entry["item_id"] for entry in basket["items"]} == {"solaris", "persuasion"}
    assert [each["accepted"] for each in posted] == [1] * 3
    assert [entry["item_id"] for entry in eve["items"]] == site and set(site) == {"ubik", "emma", "persuasion"}


def test_the_shops_recipe_fills_five_slots_and_measures_them(tmp_path):
    (home, product, cart, again, search, campaign), (*_, results, holdout) = recipe("docs/shop.md", tmp_path)
    assert len(home) == 3 and {"kettle-red", "tea"}.isdisjoint(home)
    assert len(product) == 3 and "kettle-blue" not in product
    assert cart[0] == "coffee" and again == ["tea", "kettle-red"]
    assert sorted(search) == ["grinder", "kettle-red", "mug"] and campaign[0] == "gift-card"
    [credited] = [each for each in results["scenarios"] if each["scenario"] == "home"]
    assert (credited["events"], credited["value"]) == ({"click": 1, "purchase": 1}, 4)
    assert "too early" in holdout["verdict"] and sum(arm["users"] for arm in holdout["arms"].values()) == 1


def test_the_content_sites_recipe_shows_what_is_recent_and_related(tmp_path):
    (front, related, most_read, signed_in), others = recipe("docs/content-site.md", tmp_path)
    assert front[0] == "derby" and set(front) == {"derby", "flood", "dam"}
    assert (related, most_read, set(signed_in)) == (["dam"], ["derby"], {"flood", "dam"})
    [audience] = [reply["users"] for reply in others if "users" in reply]
    assert audience[0]["user_id"] == "cookie-3"


def test_every_setting_is_in_the_table_of_settings():
    listed = re.findall(rf"^\| `{PREFIX}(\w+)`", (ROOT / "docs/settings.md").read_text(), re.M)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)


def test_every_metric_is_in_the_table_of_metrics():
    listed = re.findall(r"^\| `nextpick_(\w+?)(?:_total)?` \|", (ROOT / "docs/monitoring.md").read_text(), re.M)
    source = (ROOT / "app/api/metrics.py").read_text()
    assert set(listed) == set(re.findall(r'(?:_gauges?\(\s*"|"nextpick_)(\w+)"', source))


def test_the_tables_of_benchmarks_are_those_of_the_results_file():
    assert results.PAGE.read_text() == results.page()


def test_the_readmes_headline_figures_are_in_the_results_file():
    headlines = (ROOT / "README.md").read_text().partition("## Headline figures")[2].partition("## Manual")[0]
    figures, recorded = re.findall(r"\d+[.,]\d+", headlines), results.RESULTS.read_text()
    assert len(figures) > 20 and [figure for figure in figures if f'"{figure}"' not in recorded] == []


def test_a_partial_benchmark_replaces_only_its_own_rows(tmp_path, monkeypatch):
    for name, text in ("RESULTS", "{}"), ("PAGE", "Prose\n<!-- results: growth -->\n<!-- end -->"):
        monkeypatch.setattr(results, name, tmp_path / name)
        (tmp_path / name).write_text(text)
    results.save("growth", [{"Data": "1M", "Seconds": "3.1"}, {"Data": "10M", "Seconds": "23.8"}], whole=True)
    results.save("growth", [{"Data": "1M", "Seconds": "2.5"}], whole=False)
    assert "|---|---|\n| 1M | 2.5 |\n| 10M | 23.8 |\n\n" in results.PAGE.read_text()
