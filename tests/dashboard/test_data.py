import os
import re

from playwright.sync_api import expect

from tests.support.browser import button, card, drop
from tests.support.samples import START, checkerboard
from tests.support.server import eventually

MOVIES = "movieId,title,genres\n1,Toy Story (1995),Animation\n2,Jumanji (1995),Fantasy\n"
RATINGS = "userId,movieId,rating\nann,1,5\nann,2,3\nbob,1,4\n"


def importer(page):
    return card(page, "Import a file")


def counts(server):
    stats = server.call("GET", "/admin/stats")
    return stats["ratings"], stats["users"], stats["items"]


def test_each_file_gets_fresh_settings_and_a_preview_and_can_be_undone(visit, serve):
    server = serve(forked=True)
    page = visit(server)
    expect(card(page, "No data yet")).to_be_visible()
    drop(page, "movies.csv", MOVIES)
    expect(page.get_by_role("group", name="The first rows")).to_contain_text("Toy Story (1995)")
    page.get_by_label("Columns").fill("item_id,title,-")
    page.keyboard.press("Tab")
    expect(page.get_by_role("group", name="The first rows")).not_to_contain_text("Animation")
    button(page, "Import").click()
    expect(importer(page)).to_contain_text("Imported 2 items")

    drop(page, "ratings.csv", RATINGS)
    expect(importer(page)).to_contain_text("Read as 3 ratings. Nothing is stored yet.")
    expect(importer(page)).not_to_contain_text("Imported")
    expect(page.get_by_label("Columns")).to_have_value("")
    assert counts(server) == (0, 0, 2)
    button(page, "Import").click()
    expect(importer(page)).to_contain_text("Imported 3 ratings")
    expect(card(page, "Busiest users").get_by_role("link")).to_have_text(["ann", "bob"])

    page.get_by_role("button", name="Undo: ratings.csv").click()
    expect(page.get_by_text("Undone. It removed 3 ratings and 2 users.")).to_be_in_viewport()
    expect(card(page, "Recent imports").get_by_role("row", name="ratings.csv")).to_contain_text("undone")
    assert counts(server) == (0, 0, 2)


def test_a_file_that_changes_nothing_says_so(visit, films):
    page = visit(films, "#/data")
    drop(page, "again.csv", "user,item,rating,timestamp\n" + ",".join(map(str, checkerboard(users=120)[0].values())))
    button(page, "Import").click()
    expect(importer(page)).to_contain_text("Nothing changed.")
    expect(importer(page)).not_to_contain_text("Imported")


def test_questions_and_errors_are_on_screen_in_the_pages_own_words(visit, films):
    page = visit(films, "#/data")
    page.set_viewport_size({"width": 360, "height": 500})
    drop(page, "dated.csv", "user,item,rating,date\nann,dune,5,03/04/2021\nbob,dune,4,05/06/2021\n")
    answer = page.get_by_role("button", name=re.compile("day.*first", re.I))
    expect(answer).to_be_in_viewport()
    expect(importer(page)).not_to_contain_text("--")
    answer.click()
    expect(page.get_by_role("group", name="The first rows")).to_contain_text("2021-04-03")
    expect(page.get_by_label("Dates")).to_have_value("dmy")

    page.get_by_label("Columns").fill("rating")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.get_by_role("alert")).to_contain_text("“Columns” names")
    expect(button(page, "Import")).to_have_count(0)


def test_a_file_that_was_mended_on_disk_is_asked_for_again(visit, films, tmp_path):
    file, page = tmp_path / "mended.csv", visit(films, "#/data")
    file.write_text(f"{RATINGS}cy,1,<b>great</b>\n")
    page.get_by_label("Drop a file here").set_input_files(file)
    expect(page.get_by_role("alert")).to_contain_text(re.compile("line 5.*<b>great</b>", re.I))
    file.write_text(f"{RATINGS}cy,1,2\n")
    os.utime(file, (START, START))
    page.get_by_label("Skip bad rows").check()
    expect(page.get_by_role("alert")).to_contain_text("mended.csv has changed on disk")
    page.get_by_label("Drop a file here").set_input_files(file)
    expect(importer(page)).to_contain_text("Read as 4 ratings.")


def test_an_import_is_followed_through_a_restart(visit, serve):
    server = serve("--no-worker", forked=True)
    page = visit(server, "#/data")
    drop(page, "ratings.csv", RATINGS)
    button(page, "Import").click()
    expect(importer(page)).to_contain_text("Waiting for a worker")
    server.stop()
    expect(importer(page)).to_contain_text("The service does not answer")
    serve("--port", server.port, forked=True, wait=False)
    expect(importer(page)).to_contain_text("Imported 3 ratings")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_types_meaning_is_set_and_reset(visit, shop):
    def view():
        [found] = [each for each in shop.call("GET", "/admin/event-types")["event_types"] if each["type"] == "view"]
        return found["meaning"], found["hides"]

    page = visit(shop, "#/data")
    expect(page.get_by_label("Meaning of return")).to_have_value("negative")
    meaning, hides = page.get_by_label("Meaning of view"), page.get_by_label("How long view hides")
    meaning.select_option("ignored")
    expect(hides).to_have_value("never")
    hides.select_option("30d")
    eventually(lambda: view() == ("ignored", "30d"))
    button(page, "Reset: view").click()
    expect(meaning).to_have_value("positive")
    assert view() == ("positive", "always")


def test_the_busiest_user_can_be_ignored(visit, shop):
    [busiest] = shop.call("GET", "/users", order="activity", limit=1)["users"]
    row = card(visit(shop, "#/data"), "Busiest users").get_by_role("row").nth(1)
    expect(row.get_by_role("cell")).to_have_text([busiest["user_id"], "0", str(busiest["events"]), ""])
    row.get_by_role("checkbox").check()
    eventually(lambda: shop.call("GET", f"/users/{busiest['user_id']}")["ignored"])
