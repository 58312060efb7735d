"""Files in the layouts that other systems export. Each is read as it is meant, or refused with a question."""

import io
import json
import zipfile

import polars as pl
import pytest

from app.config import Scale
from app.errors import InvalidInput
from app.files.formats import source
from tests.files.test_reader import parquet, workbook, zipped

MAY_6, AT_9_30 = "2022-05-06T00:00:00Z", "2022-05-06T09:30:00Z"


@pytest.fixture(scope="session")
def shown(read):
    """Gives the values of some fields in the rows of a file's preview."""

    def values(content, kind, fields, **options):
        rows = read(content, kind, **options)[1]["preview"]
        return [tuple(row.get(field) for field in fields.split()) for row in rows]

    return values


@pytest.fixture(scope="session")
def asked(read):
    """Gives the option that a file's refusal names, and the values that it offers."""

    def question(content, kind="ratings", **options):
        with pytest.raises(InvalidInput) as refusal:
            read(content, kind, **options)
        found = refusal.value.question
        assert "--" not in found["text"] and f"--{found['option'].replace('_', '-')}" in str(refusal.value)
        return found["option"], [choice["value"] for choice in found["choices"]]

    return question


def lines(*objects):
    return "\n".join(map(json.dumps, objects))


@pytest.mark.parametrize(
    ("header", "cells", "time"),
    [
        ("day_date,click_timestamp", "20220506,1651829400000000", AT_9_30),
        ("date,time", "2022-05-06,1651829400", AT_9_30),
        ("visit_date,visit_time", "2022-05-06,09:30", AT_9_30),
        ("Date Finished,Date Listed", ",2022/05/06", MAY_6),
        ("order_date,shipped_at", "2022-05-06,2022-05-09 08:00", MAY_6),
        ("date,time", "2022-05-06,35", MAY_6),
        ("time_stamp", "2022-05-06 11:30:00 +0200 CEST", AT_9_30),
        ("date_added", "Fri May 06 02:30:00 -0700 2022", AT_9_30),
        ("created", "0000-00-00 00:00:00", None),
    ],
)
def test_the_time_is_the_finest_one_that_is_filled(shown, header, cells, time):
    assert shown(f"user,item,rating,{header}\nkim,lamp,4,{cells}\n", "ratings", "timestamp") == [(time,)]


@pytest.mark.parametrize(
    ("content", "kind", "field", "value"),
    [
        ("user,item,note\nkim,lamp,4\n", "ratings", "rating", 4),
        ("user,item,Site Rating,Your Rating\nkim,lamp,7.1,4\n", "ratings", "rating", 4),
        ("user,item,rating,score\nkim,lamp,PG-13,4\n", "ratings", "rating", 4),
        ("user,title,rating\nkim,Night Train,4\n", "ratings", "item_id", "Night Train"),
        ("user,course_id,title,rating\nkim,c1,Too slow,2\n", "ratings", "item_id", "c1"),
        ("user,item,type,action\nkim,lamp,log,open\nkim,rug,log,close\n", "events", "type", "open"),
        ("user,item_id,sku\nkim,1,L\nkim,2,R\n", "events", "item_id", "1"),
        ("user,item,list_id\nkim,lamp,l1\n", "events", "list_id", "l1"),
        ("user,item,list_id\nkim,lamp,l\x1b\n", "events", "list_id", None),
        ("user_id,anonymous_id,item\n,v7,lamp\nkim,v7,rug\n", "events", "user_id", "v7"),
        ("user,item,order\nkim,lamp,1\nlee,rug,1\n", "events", "type", "event"),
        ("user,item,quantity\nkim,lamp,-1\n", "events", "type", "return"),
        ("user,sku,purchase-date,quantity,Item Price,item-tax\nkim,lamp,2022-05-16,3,12,0\n", "events", "value", 12),
        ("user,sku,order_id,quantity,item_price\nkim,lamp,1,3,12\n", "events", "value", 36),
        ("user,item,price\nkim,lamp,Free\n", "events", "value", None),
        ("user,item,units,amount\nkim,lamp,2,90 kr\n", "events", "value", 90),
        ("user,item,order_id,price,total_price\nkim,lamp,1,3,7\nkim,rug,1,4,7\n", "events", "value", 3),
        ("user,item,order_id,price,total_price\nkim,lamp,1,3,2\nkim,rug,1,4,3\n", "events", "value", 2),
        ('{"user_id": {"$oid": "5f"}, "item": "lamp"}', "events", "user_id", "5f"),
        ('{"id": "lamp", "attributes": [{"name": "Tall"}]}', "items", "attributes", {"attributes": ["Tall"]}),
        ("id,availability\nlamp,https://schema.org/SoldOut\n", "items", "available", False),
        ("user,item,view_time\nkim,lamp,3500\n", "events", "timestamp", None),
        ("user,item,qty,amount\nkim,lamp,-1,-$3.50\n", "events", "value", -3.5),
        ("id,in_stock\nlamp,nan\nrug,True\n", "items", "available", None),
        ("id;tags\nlamp;('tall', 'red')\n", "items", "categories", ["tall", "red"]),
        ("artist_id,track_id\na,t1\na,t2\n", "items", "item_id", "t1"),
    ],
)
def test_a_column_is_chosen_by_its_cells_too(shown, content, kind, field, value):
    assert shown(content, kind, field)[0] == (value,)


@pytest.mark.parametrize(
    ("content", "kind", "answer"),
    [
        ("user,camp_id,title,rating\nkim,c1,Muddy,2\n", "ratings", "item_id=camp_id"),
        ("user,content,lamp,rating\nkim,It broke in a week.,l1,2\n", "ratings", "item_id=lamp"),
        ("item_id,user,product_id\n7,kim,lamp\n9,lee,lamp\n", "events", "item_id=product_id"),
        ("item_id,order,user,sku\n7,1,kim,lamp\n9,1,kim,rug\n", "events", "item_id=sku"),
        ("user,track_id,artist_id\nkim,t1,a\nkim,t2,a\nlee,t1,a\n", "events", "item_id=track_id"),
        ("user,item,stars,score\nkim,lamp,4,80\n", "ratings", "rating=stars"),
        ("user,item,plays\nkim,lamp,4\n", "ratings", "rating=plays"),
        ("user,item,rating,Tag\nkim,lamp,4,2022-05-06\n", "ratings", "timestamp=Tag"),
        ("user,item,date,created_at\nkim,lamp,2022-05-06,2023-01-02 03:04\n", "events", "timestamp=created_at"),
        ("user,item,what\nkim,lamp,view\nkim,lamp,buy\n", "events", "type=what"),
        ("user,item,type,what\nkim,lamp,log,clicked\n", "events", "type=what"),
        ("Const,Your Rating,Title,Year\ntt1,8,Night Train,1999\n", "ratings", "user_id=@me"),
        ("user,content,rating,lamp_id\nkim,Good,5,l1\n", "ratings", "item_id=lamp_id"),
        ("user_id,customer_id,item\n,kim,lamp\n", "events", "user_id=customer_id"),
        ("order_id,user,item,status\n1,kim,lamp,cart\n", "events", "type=status"),
        ("order_id,sku,quantity\n1,lamp,2\n", "events", "user_id=-"),
        ("member,town\ntrue,Ulm\nfalse,Hof\n", "users", "user_id=town"),
    ],
)
def test_a_doubt_about_columns_is_a_question_whose_first_answer_settles_it(read, asked, content, kind, answer):
    option, answers = asked(content, kind)
    assert (option, answers[0]) == ("columns", answer)
    assert read(content, kind, columns=answer)[1]["rows"] == content.count("\n") - 1


def test_an_answer_keeps_the_earlier_ones(asked, shown):
    content = "Wer,Was,rating,Tag\nkim,lamp,4,2022-05-06\n"
    answers = asked(content, columns="user_id=Wer,item_id=Was")[1]
    assert answers == ["user_id=Wer,item_id=Was,timestamp=Tag", "user_id=Wer,item_id=Was,timestamp=-"]
    assert [shown(content, "ratings", "timestamp", columns=each) for each in answers] == [[(MAY_6,)], [(None,)]]


def rated(*ratings):
    return "user,item,rating\n" + "".join(f"kim,{item},{rating}\n" for item, rating in enumerate(ratings))


@pytest.mark.parametrize(("ratings", "marker"), [((-1, 9, 3), "-1"), ((0, 0, 0, 0, 2, 5), "0")])
@pytest.mark.parametrize("scale", [None, Scale(1, 10)])
def test_a_rating_that_seems_to_mean_unrated_is_asked_about(read, asked, ratings, marker, scale):
    assert asked(rated(*ratings), scale=scale) == ("unrated", [marker, "none"])
    assert read(rated(*ratings), scale=scale, unrated=marker)[1]["rows"] == 2
    assert read(rated(*ratings), unrated="none")[1]["rows"] == len(ratings)


@pytest.mark.parametrize("ratings", [(-1, 1, 1), (0, 0, 0, 0, 1), (-1, -3.5, 8), (0, 5, 4), (0, 0, 0, 1, 2, 9)])
def test_low_ratings_that_fit_their_scale_are_data(read, ratings):
    assert read(rated(*ratings))[1]["rows"] == len(ratings)


@pytest.mark.parametrize("users", ["NULL", "\\N None", "NA NA NA"])
def test_an_id_that_stands_for_none_is_asked_about(read, asked, users, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 30)
    content = "user,item\nkim,lamp\n" + "".join(f"{user},rug\n" for user in users.split())
    assert asked(content, "events") == ("null_ids", ["missing", "real"])
    assert [row[0] for row in read(content, "events", null_ids="missing")[0]] == ["kim"]
    assert [row[0] for row in read(content, "events", null_ids="real")[0]] == ["kim", *users.split()]


def test_a_catalogue_has_no_item_called_null(read, asked):
    assert asked("id,title\nNULL,A\nNA,\\N\n", "items")[0] == "null_ids"
    assert read("id,title\nNULL,A\nNA,\\N\n", "items", null_ids="missing")[0] == [{"item_id": "NA"}]


ORDERS = """Receipt No,SKU,Description,Qty,Weight,Price,Customer ID
r1,lamp,Desk lamp,2,1.4,12.50,kim
r2,lamp,Desk lamp,-1,1.4,12.50,kim
r3,rug,,1,3,80,
r4,rug,Wool rug,1,3,80,NULL
r5,lamp,dented,1,1.4,0,lee
"""


def test_an_order_log_gives_purchases_returns_and_guests(read, shown):
    assert shown(ORDERS, "events", "user_id type weight order_id value")[:4] == [
        ("kim", "purchase", 2, "r1", 25),
        ("kim", "return", 1, "r2", -12.5),
        ("guest-r3", "purchase", 1, "r3", 80),
        ("guest-r4", "purchase", 1, "r4", 80),
    ]
    notes = " ".join(read(ORDERS, "events")[1]["understood"])
    assert "guest-ORDER: 2." in notes and "returns: 1." in notes


def test_an_orders_first_line_speaks_for_the_rest_and_unsold_lines_are_left_out(shown, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 70)
    content = (
        "order_id,customer,date,status,sku,qty\n1,kim,2022-05-06,paid,lamp,1\n1,,,,rug,2\n1,,,,vase,0\n"
        "2,lee,2022-05-06,Cancelled,lamp,1\n2,,,,rug,1\n3,,,,rug,1\n"
    )
    stored = [("kim", "lamp", MAY_6), ("kim", "rug", MAY_6), ("guest-3", "rug", None)]
    assert shown(content, "events", "user_id item_id timestamp") == stored
    assert shown(content, "events", "user_id", columns="status=-")[2:4] == [("lee",), ("lee",)]


def test_events_with_one_product_mix_with_those_that_list_several(shown):
    viewed = {"user": "kim", "event": "view", "properties": {"sku": "lamp"}}
    products = [{"sku": "lamp", "price": 3}, {"sku": "rug", "price": 4}]
    bought = {"user": "kim", "event": "buy", "properties": {"revenue": 7, "products": products}}
    assert shown(lines(viewed, bought), "events", "item_id value") == [("lamp", None), ("lamp", 3), ("rug", 4)]


def test_customer_zero_on_most_orders_may_be_the_guests(asked, shown):
    content = "order_id,customer_id,product_id\n1,0,lamp\n2,0,rug\n3,0,rug\n4,8,rug\n"
    assert asked(content, "events")[0] == "null_ids"
    assert shown(content, "events", "user_id", null_ids="missing")[2:] == [("guest-3",), ("8",)]


def test_an_order_is_known_by_its_numbers(shown):
    content = "Name,Email,Lineitem name,Lineitem sku,Receipt Number\n#77,k@example.org,Watch,w1,\n"
    assert shown(content, "events", "item_id type order_id") == [("w1", "purchase", "#77")]


def test_only_a_purchase_becomes_a_return(read):
    content = "order,user,item,type,quantity\n1,kim,a,sale,-1\n2,kim,a,refund,-2\n3,kim,a,view,-1\n"
    _, summary = read(content, "events", skip_bad_rows=True)
    assert [(row["type"], row["weight"]) for row in summary["preview"]] == [("return", 1), ("refund", 2)]
    assert summary["bad"][0]["column"] == "quantity"


def test_an_order_log_as_items_gives_its_products(read):
    rows, summary = read(ORDERS, "items")
    assert [(row["title"], row["more_attributes"]) for row in rows] == [
        ("Desk lamp", {"Price": 12.5}),
        ("Wool rug", {"Price": 80}),
    ]
    assert summary["rows"] == 2


@pytest.mark.parametrize("kind", ["items", "users"])
def test_ratings_are_not_taken_for_a_catalogue(read, kind):
    with pytest.raises(InvalidInput, match="holds ratings or events"):
        read("userId,movieId,rating\n1,2,3\n", kind)


def test_nested_fields_are_found_and_an_orders_lines_are_rows(shown):
    view = {"type": "track", "event": "Viewed", "user": {"id": 7}, "properties": {"sku": "lamp"}}
    assert shown(lines(view), "events", "user_id item_id type") == [("7", "lamp", "Viewed")]
    products = [{"sku": "lamp", "price": 3, "quantity": 2}, {"sku": "rug", "price": 5}]
    order = {"user": "kim", "properties": {"order_id": 1, "revenue": 11, "products": products}}
    assert shown(lines(order), "events", "item_id order_id value") == [("lamp", "1", 6), ("rug", "1", 5)]


@pytest.mark.parametrize("write", [lambda **columns: lines(*pl.DataFrame(columns).to_dicts()), parquet])
def test_any_nested_field_and_a_constant_can_be_named(shown, write):
    content = write(about=[{"thing": {"ref": "lamp"}}], stars=[4])
    columns = "user_id=@kim,item_id=about.thing.ref"
    assert shown(content, "ratings", "user_id item_id", columns=columns) == [("kim", "lamp")]


def test_a_field_in_a_column_of_json_can_be_named(shown):
    content = 'user\tevent\tdetails\nkim\tview\t{"thing": {"ref": 12}}\n'
    assert shown(content, "events", "item_id", columns="item_id=details.thing.ref") == [("12",)]


def test_a_constant_may_follow_columns_in_order(read):
    assert read("lamp,4\nrug,2\n", columns="item_id,rating,user_id=@kim")[0][1][:3] == ("kim", "rug", 2)


def test_a_key_that_comes_late_does_not_change_the_choice(read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 30)
    content = "// by night\n" + lines(
        {"user": "kim", "sku": "a"}, {"user": "kim", "sku": "b", "item_id": "c", "count": 2}
    )
    assert [(row[1], row[-1]) for row in read(content, "events")[0]] == [("a", None), ("b", 2)]


@pytest.mark.parametrize(
    "cell",
    [
        '["Folk", "Nu Jazz"]',
        "['Folk', 'Nu Jazz']",
        "['Folk' 'Nu Jazz']",
        "[['Folk'], ['Nu Jazz']]",
        "[{'id': 1, 'name': 'Folk', 'parent': None}, {'id': 2, 'name': 'Nu Jazz'}]",
        '{Folk,"Nu Jazz",NULL}',
        "[Folk, Nu Jazz]",
        'c("Folk", "Nu Jazz")',
    ],
)
def test_a_cell_that_holds_a_list_is_one(shown, cell):
    assert shown(f"id\tgenres\tmoods\n1\t{cell}\t{cell}\n", "items", "categories attributes") == [
        (["Folk", "Nu Jazz"], {"moods": ["Folk", "Nu Jazz"]})
    ]


@pytest.mark.parametrize(
    ("content", "field", "value"),
    [
        ("item_id:token\tclass:token_seq\n1\tFolk Jazz\n", "categories", ["Folk", "Jazz"]),
        ("item_id:token\tyear:float\tcast:token_seq\n1\t1999\ta b\n", "attributes", {"year": 1999, "cast": ["a", "b"]}),
        ("{'asin': '01', 'categories': [['Home', 'Bath']], 'new': True}\n", "categories", ["Home", "Bath"]),
        ("id,title\n1,[REC]\n", "title", "[REC]"),
        ('"id";"title"\n"1";"The \\"Night\\"; Train"\n', "title", 'The "Night"; Train'),
        ("id,Body (HTML)\n1,<p>Salt &amp; <b>sea</b></p>\n", "text", "Salt & sea"),
        (lines({"id": 1, "description": ["Warm.", "Dry."]}), "text", "Warm. Dry."),
        (lines({"id": 1, "brand": {"id": 4, "name": "Orla"}}), "attributes", {"brand": "Orla"}),
        (lines({"id": 1, "size": {"cm": 4}}), "attributes", {"size": '{"cm":4}'}),
        (lines({"id": 1, "price": "$9.50", "zip": "12"}), "attributes", {"price": 9.5, "zip": "12"}),
    ],
)
def test_a_description_is_read_as_its_system_writes_it(shown, content, field, value):
    assert shown(content, "items", field) == [(value,)]


@pytest.mark.parametrize(
    ("header", "first", "second", "available"),
    [
        ("In stock?", "1", "0", [True, False]),
        ("availability", "in stock", "out of stock", [True, False]),
        ("is_hidden", "f", "t", [True, False]),
        ("Published,Status", "true,active", "true,draft", [True, False]),
        ("product_online", "1", "2.0", [True, False]),
        ("deleted_at", "NULL", "2022-05-06 09:30:00", [None, False]),
        ("deleted_at", "0000-00-00 00:00:00", "1651829400", [None, False]),
        ("published,status", "1999,1", "2004,0", [None, None]),
    ],
)
def test_stock_and_visibility_flags_set_what_is_available(shown, header, first, second, available):
    content = f"id,{header}\na,{first}\nb,{second}\n"
    assert [each for (each,) in shown(content, "items", "available")] == available
    assert shown(content, "items", "available", columns="available=-") == [(None,), (None,)]


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("price", ["#REF!", "3", "4"], [None, 3, 4]),
        ("price", ["on request", "3", "4 EUR"], ["on request", 3, 4]),
        ("depth", ["2.5", "ask", "4"], [2.5, "ask", 4]),
        ("size", ["XL", "8", "10"], ["XL", "8", "10"]),
    ],
)
def test_an_odd_cell_among_numbers_is_reported(read, name, cells, values):
    rows, summary = read(f"id,{name}\n" + "".join(f"{at},{cell}\n" for at, cell in enumerate(cells)), "items")
    assert [row.get("more_attributes", {}).get(name) for row in rows] == values
    assert any(note.startswith(f"'{name}' is kept as") and "line" in note for note in summary["understood"])


@pytest.mark.parametrize(("form", "item"), [(b"0000000", "0052077"), (b"&quot;A-&quot;000", "A-52077")])
def test_a_workbooks_padded_number_keeps_its_zeros(read, form, item):
    with zipfile.ZipFile(io.BytesIO(workbook(Data={1: ["user", "item", "rating"], 2: ["kim", 52_077, 4]}))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    formats = b'<numFmts><numFmt numFmtId="170" formatCode="%b"/></numFmts><cellXfs>' % form
    members["xl/styles.xml"] = members["xl/styles.xml"].replace(b'"14"', b'"170"').replace(b"<cellXfs>", formats)
    assert read(zipped(members))[0] == [("kim", item, 4, None, None)]


@pytest.mark.parametrize(
    ("titles", "encoding"),
    [
        ("Château Margaux", "cp1252"),
        ("Pokémon™|Crème brûlée|El Niño", "cp1252"),
        ("Mug £5|Amélie", "cp1252"),
        ("Książka kucharska", "cp1250"),
        ("Война и мир|Кружка", "cp1251"),
    ],
)
def test_text_is_read_rightly_or_its_encoding_is_offered(read, titles, encoding):
    content = ("id,title\n" + "".join(f"{at},{each}\n" for at, each in enumerate(titles.split("|")))).encode(encoding)
    try:
        assert [row["title"] for row in read(content, "items")[0]] == titles.split("|")
    except InvalidInput as error:
        labels = {choice["value"]: choice["label"] for choice in error.question["choices"]}
        assert any(title in labels[encoding] for title in titles.split("|"))


def test_one_row_in_another_encoding_does_not_garble_the_rest(read):
    with pytest.raises(InvalidInput, match=r"line 3 is not utf-8 text: '2,M.ller'"):
        read("id,title\n1,Crème\n".encode() + "2,Müller\n".encode("cp1252"), "items")


def test_the_summary_has_the_files_own_names_and_totals_by_cause(read):
    content = "Member,Film,Stars,Why\nkim,a,x,\nkim,b,y,\n,c,1,\nkim,d,660,\n" + "lee,a,3,\n" * 200
    summary = read(content, skip_bad_rows=True)[1]
    causes = [(each["column"], each["cause"][:15], each["rows"]) for each in summary["bad_causes"]]
    assert causes == [("Stars", "is not a number", 2), ("Member", "is empty", 1), ("Stars", "is outside the ", 1)]
    assert [tuple(each.values()) for each in summary["columns"][2:]] == [("Stars", "rating"), ("Why", None)]
    assert summary["preview"][0] == {"user_id": "lee", "item_id": "a", "rating": 3}


def test_a_public_order_log_reads_whole(read, real_data):
    _, summary = read(real_data / "online-retail/online_retail.csv.gz", "events")
    assert (summary["rows"], summary["bad_rows"]) == (541_909, 0)
