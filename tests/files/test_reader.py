import csv
import gzip
import io
import json
import zipfile
from contextlib import suppress
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.config import Scale
from app.data.fields import iso, parse_id
from app.errors import InvalidInput, TooLarge
from app.files.arrays import read_interactions
from app.files.formats import source

MARCH_14, APRIL_2 = 1_615_680_000_000, 1_617_321_600_000
ROWS = [("Zoë", "007", 4.5, MARCH_14, None), ("NA", "12", 0.0, APRIL_2, None)]
CLEAN = "user_id,item_id,rating,timestamp\nZoë,007,4.5,2021-03-14\nNA,12,0,2021-04-02\n"
OBJECTS = [
    {"userId": "Zoë", "movieId": "007", "stars": 4.5, "date": "2021-03-14"},
    {"date": APRIL_2 // 1000, "userId": "NA", "movieId": 12.0, "stars": 0, "note": [1]},
]


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    """The least that makes an xlsx file. Sheets map row numbers to cells, and a float is shown as a date."""

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{place}" s="{int(value > 40_000)}"><v>{value}</v></c>'

    def sheet(rows):
        cells = {
            at: "".join(cell(f"{x}{at}", v) for x, v in zip("BCDE", row, strict=False)) for at, row in rows.items()
        }
        body = "".join(f'<row r="{at}">{row}</row>' for at, row in cells.items())
        return f"<worksheet><sheetData>{body}</sheetData></worksheet>"

    base = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = "".join(f'<Relationship Id="{n}" Type="{base}/worksheet" Target="worksheets/{n}.xml"/>' for n in sheets)
    names = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
    root = f'<Relationship Id="r" Type="{base}/officeDocument" Target="xl/workbook.xml"/>'
    members = {
        "_rels/.rels": f"<Relationships>{root}</Relationships>",
        "xl/workbook.xml": f'<workbook xmlns:r="{base}"><sheets>{names}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
        "xl/styles.xml": '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>',
    }
    return zipped(members | {f"xl/worksheets/{name}.xml": sheet(rows) for name, rows in sheets.items()})


def parquet(**columns):
    pl.DataFrame(columns).write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


SHEET = {2: ["Spring"], 4: ["User", "Item", "Score", "Date"], 5: ["Zoë", "007", 4.5, 44269], 7: ["NA", 12, 0, 44288]}
SAME = {
    "clean": CLEAN,
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16 tabs": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "spaces": CLEAN.replace(",", "   "),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"a.csv": CLEAN}),
    "joined twice": CLEAN + CLEAN,
    "german": "\ufeffsep=;\nCustomer;ISBN;Book-Rating;Date;\nZoë;007;4,5;14.03.2021;\n;;;;\nNA;12;0;2.4.2021\n",
    "american": 'Export, May\n\nDate, Time, Stars, SKU, User\n3/14/21, 12:00 AM, "4.5", 007, Zoë\n4/2/21,,0,12,NA',
    "no header": f"Zoë::007::4.5::{MARCH_14}\n \nNA::12::0::{APRIL_2}000000",
    "index": ',user,item,rating,ts,why\n0,Zoë,007,4.5,20210314,"a,\n""b"""\n1,"NA",12,0,20210402,12" single\n',
    "lines": "\n\n".join(map(json.dumps, OBJECTS)),
    "array": json.dumps(OBJECTS, indent=2),
    "wrapped": json.dumps({"ratings": OBJECTS}),
    "parquet": parquet(
        user=["Zoë", "NA"], item=["007", "12"], rating=[4.5, 0], time=[datetime(2021, 3, 14), datetime(2021, 4, 2)]
    ),
    "workbook": workbook(Notes={1: ["hello"]}, Data=SHEET),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, name):
    assert read(SAME[name])[0] == ROWS


@pytest.mark.parametrize("name", ["clean", "old mac", "index", "lines", "array"])
def test_a_row_may_straddle_blocks(read, monkeypatch, name):
    monkeypatch.setattr(source, "BLOCK_BYTES", 23)
    assert read(SAME[name])[0] == ROWS


def test_a_late_accent_settles_the_encoding(read):
    text = "item_id,title\n" + "1,plain\n" * 3000 + "2,Les Misérables à Noël\n3,La Cité des enfants perdus\n"
    assert read(text.encode("cp1252"), "items")[0][-1]["title"] == "La Cité des enfants perdus"
    with pytest.raises(InvalidInput, match=r"line 3002 .*--encoding"):
        read(text.encode("cp1252"), "items", encoding="utf-8")


@pytest.mark.parametrize(
    "time",
    [
        "2021-03-14T17:05:00Z",
        "2021-03-14 22:35:00+05:30",
        "2021/03/14 17:05",
        "14-Mar-2021 17:05:00 UTC",
        "March 14th, 2021 5:05 pm",
        "Sun, 14 Mar 2021 12:05:00 -0500",
        "20210314170500",
        "20210314T170500",
        "1615741500.0",
    ],
)
def test_usual_spellings_of_a_time(read, time):
    assert iso(read(f"user|item|rating|time\na|b|1|{time}")[0][0][3]) == "2021-03-14T17:05:00Z"


@pytest.mark.parametrize(
    ("content", "message", "option", "row"),
    [
        ("user,item,rating,date\na,b,1,02/04/2021", "line 2.*--date-order", {"date_order": "dmy"}, (APRIL_2, None)),
        ("user,item,rating,date\na,b,1,44269", "--time-unit", {"time_unit": "days"}, (MARCH_14, None)),
        ("user;item;rating;weight\na;b;1;1.234", "line 2.*--decimal", {"decimal": "comma"}, (None, 1234)),
        ('user,item,rating,weight\na,b,1,"1,234"', "--decimal", {"decimal": "comma"}, (None, 1.234)),
        ("wer,was,note\na,b,1", "--columns", {"columns": "user_id,item_id,rating"}, (None, None)),
        ("wer,item,rating\na,b,1", "user_id.*--columns", {"columns": "user_id=Wer"}, (None, None)),
        ("x,b,a,1,2", "--columns", {"columns": "-,item,user,rating,weight"}, (None, 2)),
        ("a~b~1", "--columns", {"separator": "~"}, (None, None)),
        (workbook(A={1: ["x", "y", 2]}, B={1: ["a", "b", 1]}), "--sheet", {"sheet": "B"}, (None, None)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_ambiguous_file_is_refused_until_an_option_settles_it(read, content, message, option, row):
    with pytest.raises(InvalidInput, match=message):
        read(content)
    assert read(content, **option)[0] == [("a", "b", 1, *row)]


@pytest.mark.parametrize(
    ("row", "column", "cause"),
    [
        ("c,d,good,,", "rating", "'good' is not a number"),
        ("c,d,NaN,,", "rating", "not a number"),
        ("c,d,,,", "rating", "is empty"),
        ("c,d,660,,", "rating", "NEXTPICK_RATING_SCALE"),
        ("c,..,1,,", "item", "must not be"),
        ("c\x1b,d,1,,", "user", "control characters"),
        ("c,d,1,2021-02-30,", "time", "not a time"),
        ("c,d,1,2999-01-01,", "time", "a day ahead"),
        ("c,d,1,1/1/1850,", "time", "before 1900"),
        ("c,d,1,,0", "weight", "above 0"),
        ("c,d,1", None, "has 3 cells where 5"),
        ("c,d,1,,,5", None, "has 6 cells where 5"),
        ('c,"d,1,,', None, "never closes"),
    ],
)
def test_a_bad_row_is_named_and_may_be_skipped(read, row, column, cause):
    content = f"user,item,rating,time,weight\n\na,b,1,,\n{row}\ne,f,2,NULL,\n"
    with pytest.raises(InvalidInput, match=f"line 4.*{cause}"):
        read(content)
    rows, summary = read(content, skip_bad_rows=True)
    assert ([each[0] for each in rows], summary["rows"], summary["bad_rows"]) == (["a", "e"], 2, 1)
    assert (summary["bad"][0]["line"], summary["bad"][0]["column"]) == (4, column)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ('user,item,rating,why\na,b,1,"two\nlines"\na,c,x,\n', 4),
        ('{"user":1,"item":2,"rating":3}\n\n{"user":1,\n', 3),
        ('[{"user":1,"item":2,"rating":3},\n{"user":true,"item":2,"rating":3}]', 2),
        (workbook(Data=SHEET | {9: ["a", "b", "x", 44269]}), 9),
    ],
    ids=["csv", "jsonl", "json", "xlsx"],
)
def test_lines_are_counted_as_an_editor_counts_them(read, content, line):
    with pytest.raises(InvalidInput, match=f"line {line}\\b"):
        read(content)


@pytest.mark.parametrize(("top", "scale"), [(5, "0..5"), (7, "0..10"), (-3, "-10..10"), (80, "0..100")])
def test_the_smallest_scale_that_holds_nearly_all_rows_is_picked(read, top, scale):
    content = "".join(f"u{user},a,{top}\n" for user in range(99)) + "z,a,660\n"
    rows, summary = read(content, skip_bad_rows=True)
    assert (len(rows), summary["bad"][0]["line"]) == (99, 100)
    assert f"taken to be {scale};" in summary["understood"][-1]
    assert len(read(content, scale=Scale(-10, 1000))[0]) == 100


def test_extra_columns_become_attributes_of_one_type_each(read):
    content = 'SKU;Name;Genres;price;zip;new;Available\n1;A;x|y;1.234,5 €;90210;TRUE;no\n2;;"z, w";2.000;02134;n/a;\n'
    first, second = read(content, "items")[0]
    attributes = {"price": 1234.5, "zip": "90210", "new": True}
    assert first == {"item_id": "1", "title": "A", "categories": ["x", "y"], "available": False} | {
        "more_attributes": attributes
    }
    assert second == {"item_id": "2", "categories": ["z", "w"], "more_attributes": {"price": 2000, "zip": "02134"}}


def test_a_word_in_a_text_is_not_taken_for_a_header(read):
    rows, _ = read("1::a\tb\n2::film\ttitle\tc\n3::Movie\n", "items", columns="item_id,text")
    assert [row["item_id"] for row in rows] == ["1", "2", "3"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda content: zipped({"a": content})])
def test_a_file_past_the_limit_is_refused_packed_or_not(read, pack):
    with pytest.raises(TooLarge, match="NEXTPICK_MAX_IMPORT_BYTES"):
        read(pack(b"a,b,1\n" * 1000), limit=5999)
    assert read(pack(b"a,b,1\n" * 1000), limit=6000)[1]["rows"] == 1000


@pytest.mark.parametrize("name", ["gzip", "zip", "parquet", "workbook", "array"])
def test_a_file_that_is_cut_short_is_refused(read, name):
    with pytest.raises(InvalidInput):
        read(SAME[name][:-2])


def test_a_file_gives_arrays_without_a_store(saved):
    found = read_interactions(saved("user,item,count,time\nb,x,2,\na,y,1,9\nb,x,2,\na,y,1,9\n"), "events")
    assert (found.user_ids, found.users.tolist(), found.items.tolist()) == (["a", "b"], [1, 2, 2], [2, 1, 1])
    assert (found.weights.tolist(), found.times[0]) == ([1, 2, 2], 9)


@given(st.lists(st.text(' ",;\n\r:aé', max_size=6), min_size=1, max_size=4), st.sampled_from(",;\t"))
@settings(max_examples=30)
def test_quoting_is_read_as_the_standard_library_writes_it(read, titles, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("item_id", "title"), *enumerate(titles)])
    rows, _ = read(text.getvalue(), "items")
    assert [row.get("title", "") for row in rows] == [title.strip() for title in titles]


PIECES = [*"\",;:\t\n\r {}[]\\\0'-./", "::", "1", "31", "2021", "1e999", "é", "user", "item", "rating", "^a*$", "mar"]


@given(st.data(), st.sampled_from(list(SAME)), st.sampled_from(["ratings", "events", "items", "users"]))
@settings(max_examples=120)
def test_a_mangled_file_is_read_or_refused_but_never_crashes(read, data, name, kind):
    content = SAME[name] if isinstance(SAME[name], bytes) else SAME[name].encode()
    for _ in range(data.draw(st.integers(1, 4))):
        at, cut = data.draw(st.integers(0, len(content))), data.draw(st.sampled_from([0, 1, 5, 1000]))
        content = content[:at] + data.draw(st.sampled_from(PIECES)).encode() + content[at + cut :]
    with suppress(InvalidInput, TooLarge):
        rows, _ = read(content, kind, skip_bad_rows=True)
        for row in rows:
            assert parse_id(row[0] if isinstance(row, tuple) else row[f"{kind[:-1]}_id"])


@pytest.mark.parametrize(
    ("name", "kind", "columns", "count"),
    [
        ("ml-100k/u.data", "ratings", None, 100_000),
        ("movietweetings/ratings.dat", "ratings", None, 100_000),
        ("amazon-music/ratings.csv", "ratings", None, 64_706),
        ("lastfm/user_artists.dat", "events", None, 92_834),
        ("ml-latest-small/movies.csv", "items", None, 9742),
        ("ml-1m/movies.dat", "items", "item_id,title,genres", 3883),
        ("ml-1m/plots.dat.gz", "items", "item_id,text", 10_076),
        ("ml-100k/u.user", "users", "user_id,age,sex,occupation,zip", 943),
    ],
)
def test_public_data_reads_as_it_lies(read, real_data, name, kind, columns, count):
    rows, _ = read(real_data / name, kind, columns=columns)
    assert len(rows) == count
    assert "movies" not in name or any(row["title"] == "Misérables, Les (1995)" for row in rows)


def test_a_gzip_file_far_past_the_limit_is_refused_from_its_start(read, monkeypatch):
    monkeypatch.setattr(source, "FORECAST_FROM", 1)
    packed = gzip.compress(b"a,b,1\n" * 200_000) * 2000
    with pytest.raises(TooLarge, match="going by its start"):
        read(packed, limit=1 << 30)


@pytest.mark.parametrize("corner", [b"CZ100000", b"ZZ100000"])
def test_a_short_workbook_cannot_exhaust_memory(read, corner):
    with zipfile.ZipFile(io.BytesIO(workbook(Data={1: ["a", "b", 1], 100_000: ["a", "c", 2]}))) as archive:
        members = {name: archive.read(name).replace(b"D100000", corner) for name in archive.namelist()}
    with pytest.raises(TooLarge, match="save the sheet as CSV"):
        read(zipped(members))


def test_an_empty_file_holds_no_rows(read):
    rows, summary = read(b"")
    assert (rows, summary["understood"]) == ([], ["The file is empty."])


def test_a_column_is_not_taken_for_the_end_of_its_name_alone(read):
    content = "user,book,average_rating,my_rating,watch_time,release_date\na,b,3.9,5,3600,1995-01-01\n"
    assert read(content)[0] == [("a", "b", 5, None, None)]
    with pytest.raises(InvalidInput, match=r"rating.*--columns"):
        read("user,item,food_rating,service_rating\na,b,1,5\n")


def test_small_numbers_are_not_taken_for_times_in_silence(read):
    with pytest.raises(InvalidInput, match=r"looks like a year.*--time-unit"):
        read("user,item,rating,date\na,b,4,2019\n")
    assert any("seconds from 1970" in note for note in read("a,b,4,5\n")[1]["understood"])


def test_an_id_guarded_for_a_spreadsheet_and_a_date_with_a_comma_are_read(read):
    assert read('user,isbn,rating,date\na,"=""007""",1,"03 14, 2021"\n')[0] == [("a", "007", 1, MARCH_14, None)]


def test_a_header_under_given_columns_is_known_by_one_usual_name(read):
    assert read("Nr,Name\ndune,Dune\n", "items", columns="item_id,title")[0] == [{"item_id": "dune", "title": "Dune"}]


def dated(*dates):
    return "user,item,rating,date\n" + "".join(f"a,{item},1,{date}\n" for item, date in enumerate(dates))


@pytest.mark.parametrize(
    "dates", ["21/03/14", "21-03-14", "21.03.14", "21/3/14 21/4/2", "21/03/14 21/02/30", "21/03/14 98/12/01"]
)
def test_a_date_that_may_begin_with_its_year_is_refused_until_the_order_is_given(read, dates):
    with pytest.raises(InvalidInput, match=r"line 2.*its year.*--date-order"):
        read(dated(*dates.split()))
    assert read(dated(*dates.split()), date_order="ymd", skip_bad_rows=True)[0][0][3] == MARCH_14


@pytest.mark.parametrize(
    "dates",
    ["3/14/21", "03/14/21", "14-Mar-21", "14/03/21 2/04/21", "14.03.21 02.04.2021", "14-03-21 14-03-20 25-03-21"],
)
def test_a_short_year_is_last_where_it_cannot_be_first(read, monkeypatch, dates):
    monkeypatch.setattr("app.files.parsing.dates.latest", lambda: APRIL_2)
    monkeypatch.setattr(source, "BLOCK_BYTES", 40)
    assert read(dated(*dates.split()))[0][0][3] == MARCH_14


def test_a_date_against_the_given_order_is_a_bad_row(read):
    with pytest.raises(InvalidInput, match=r"line 3.*not a time"):
        read(dated("21/03/14", "03/04/2021"), date_order="ymd")


@pytest.mark.parametrize("separator", ["\t", "::", "|"])
def test_a_stray_quote_does_not_swallow_rows(read, separator):
    content = 'id,title,year\n1,"Two\nlines",1\n2,"Heroes,2\n3,Low,3\r\n4,Single 12",4\n'.replace(",", separator)
    with pytest.raises(InvalidInput, match=r"line 4: has a quote .* down to line 6"):
        read(content, "items")
    assert [row["item_id"] for row in read(content, "items", skip_bad_rows=True)[0]] == ["1"]


@pytest.mark.parametrize("header", ["wer,was", "user,thing", "who,item_id", "Column1,Column2"])
def test_an_unknown_header_is_not_stored_as_an_event(read, header):
    content = f"{header}\nann,dune\nbob,emma\n"
    with pytest.raises(InvalidInput, match=r"line 1 may be a header.*--columns"):
        read(content, "events")
    assert read(content, "events", columns="user_id={},item_id={}".format(*header.split(",")))[1]["rows"] == 2


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("ann,dune,view\nbob,emma,view\n", None),
        ("u1,dune\nu2,emma\n", None),
        ("ann,dune\nbob,emma\n", "user_id,item_id"),
        ("wer,was\nann,1\nbob,2\n", "user_id,item_id"),
        ("user,thing\nann,dune\nbob,emma\n", "user_id,item_id"),
    ],
)
def test_events_in_the_usual_order_are_all_read(read, content, columns):
    assert read(content, "events", columns=columns)[1]["rows"] == 2


@pytest.mark.parametrize("content", ["ann,dune\n", "ann,dune\nbob,1984\neve,emma\n"])
def test_a_first_event_of_words_is_kept_under_given_columns(read, content):
    assert read(content, "events", columns="user_id,item_id")[1]["rows"] == content.count("\n")


def test_a_sheet_is_read_in_batches_with_its_own_line_numbers(read, monkeypatch):
    monkeypatch.setattr("app.files.formats.workbook._BATCH_CELLS", 9)
    rows, summary = read(workbook(Data=SHEET | {9: ["a", "b", "x", 44269]}), skip_bad_rows=True)
    assert (rows, summary["bad"][0]["line"]) == (ROWS, 9)
