import asyncio
import csv
import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grokdesk import ActionError
from grokdesk_actions._sqlite_checks import quoted, refuse_unknown_names

ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select {} from n"


@pytest.fixture(autouse=True)
def file(office, analyst):
    with closing(sqlite3.connect(office.folder / "sales.db")) as db:
        db.executescript("""
            create table t (id integer, price text, day date);
            insert into t values (1, '12345678901234567890.10', '2026-01-31');
            create table pay (id integer, salary integer);
            insert into pay values (1, 90);
            create view leak as select salary from pay;
        """)
    analyst.configure()
    return office.folder / "sales.db"


async def test_it_reads_exactly_and_sqlite_refuses_all_else(analyst, file):
    before, copy = file.read_bytes(), file.with_name("copy.db")
    refused = [
        "WITH x AS (SELECT 1) DELETE FROM t",
        "select 1; drop table t",
        f"vacuum into '{copy}'",
        f"attach '{copy}' as copy",
        "pragma writable_schema = on",
        "create temp table x (a)",
        "select load_extension('nothing')",
        "select zeroblob(900000000)",
    ]
    query = "WITH x AS (SELECT * FROM t) SELECT price, day, id, id FROM x"
    result, *errors = await analyst.run(query, *refused)

    assert result["columns"] == ["price", "day", "id", "id"]
    assert result["rows"] == [["12345678901234567890.10", "2026-01-31", 1, 1]]
    assert [error["error"][:7] for error in errors] == ["SQLite:"] * len(refused)
    assert (file.read_bytes(), copy.exists()) == (before, False)
    receipt = json.dumps([reply.blocks for reply in analyst.thread.replies])
    assert f"{query}\\n-- 1 row" in receipt
    assert refused[0] in receipt


async def test_an_unlisted_table_cannot_be_reached_by_any_road(analyst):
    analyst.configure(tables=["T", "leak"], notes="Prices are in euros.")
    for result in await analyst.run(
        "select salary from pay",
        "select count(*) from pay",
        "select * from leak",
        "with t as (select salary from pay) select * from t",
        "select 1 from (select 90 as salary) natural join pay",
        "select sql from sqlite_master",
        "select * from pragma_table_info('pay')",
        "select count(*) from dbstat",
    ):
        assert "error" in result
    results = await analyst.run(
        "with x as materialized (select id from t) select count(*) from x",
        "select value from json_each('[1]')",
    )
    assert [result.get("rows") for result in results] == [[[1]], [[1]]]
    assert "t(id INTEGER, price TEXT, day date)\nPrices are in euros." in analyst.description
    assert "pay(" not in analyst.description


async def test_a_large_result_is_a_file_with_no_formula_and_limits_hold(analyst):
    analyst.configure(max_rows=300, max_bytes=9000, seconds=0.5)
    (result,) = await analyst.run(ENDLESS.format("-i as a, '=1+1' as a"))
    (file,) = analyst.thread.files
    table = list(csv.reader(file.content.decode("utf-8-sig").splitlines()))
    assert (table[:2], len(table), len(result["rows"])) == ([["a", "a"], ["-1", "'=1+1"]], 301, 50)
    assert "limit of 300 rows" in result["note"]
    assert file.name == "result-incomplete.csv"
    assert "only a sample" in result["note"]

    wide, slow = await analyst.run(ENDLESS.format("zeroblob(999)"), ENDLESS.format("count(*)"))
    assert "limit of 9,000 bytes" in wide["note"]
    assert "cancelled at the 0.5 s limit" in slow["error"]


async def test_each_database_has_its_audience_and_a_missing_file_is_not_made(analyst, office, lee):
    manifest = json.loads(office.manifest_path.read_text())
    manifest["actions"]["query_internal_db"]["options"] = {}
    office.manifest_path.write_text(json.dumps(manifest))
    databases = {
        "gone": {"database": "missing.db", "users": ["dana"]},
        "payroll": {"database": "sales.db", "channels": ["#finance"], "notes": "Salaries."},
    }
    analyst.configure(databases=databases)
    (closed,) = await analyst.run("select * from pay", database="payroll")
    assert closed["error"] == "Name a database that is open here: gone."
    assert "Salaries" not in analyst.description
    (missing,) = await analyst.run("select 1")
    assert "unable to open" in missing["error"]
    assert not (office.folder / "missing.db").exists()

    analyst.person = lee
    await analyst.run("select 1")
    assert analyst.description is None


async def test_a_database_that_never_answers_does_not_hold_up_a_turn(analyst, office, dana):
    connections = []
    server = await asyncio.start_server(lambda _, writer: connections.append(writer), "127.0.0.1")
    analyst.configure(database=f"postgresql://127.0.0.1:{server.sockets[0].getsockname()[1]}/x")
    office.model.will_say("Hello.")
    assert (await dana.says("@Grok hi")).answers == ["Hello."]
    assert "cannot be listed just now" in analyst.description
    for each in (server, *connections):
        each.close()


@pytest.fixture
def orders(file):
    with closing(sqlite3.connect(file)) as db:
        db.executescript("""
            create table orders ("Order Total" real, "a""b`" text, typed text, status text);
            insert into orders values (2.5, 'x', '1,200', 'paid'), (4, 'y', '3', 'open');
            create view paid as select * from orders where status = "paid";
            create view stale as select * from gone;
        """)


async def test_an_unknown_name_in_double_quotes_is_an_error_and_not_text(analyst, orders):
    for result in await analyst.run(
        'select sum("Order Amount") from orders',
        'select count(*) from orders where "Order Amount" > 0',
        'select 1 /* " */, \'"\' from orders -- it\'s\n order by "Order Amount"',
        'with x as (select "Order Amount" as a from orders) select a from x',
    ):
        assert "no such column: Order Amount" in result["error"]
    right, odd, view = await analyst.run(
        'select sum("Order Total") from orders',
        """select "a""b`"`x`, '"no"' as "it's" from "orders" order by "it's" limit 1""",
        'select "status" from paid',
    )
    assert (right["columns"], right["rows"]) == (['sum("Order Total")'], [[6.5]])
    assert (odd["rows"], view["rows"]) == ([["x", '"no"']], [["paid"]])


async def test_a_stale_view_hides_no_other_table(analyst, orders):
    await analyst.run("select 1")
    assert 'orders("Order Total" REAL,' in analyst.description
    assert "stale(unreadable: no such table" in analyst.description


async def test_a_sum_of_text_that_is_no_number_comes_with_a_warning(analyst, orders):
    for result in await analyst.run(
        "select sum(typed) from orders",
        'select avg(cast(o."typed" as real) * 2) from orders o',
        "select total(case when status = 'paid' then typed end) from paid",
    ):
        assert (
            "orders.typed holds text that is not a plain number, such as '1,200'" in result["note"]
        )
    assert "not a plain number" in json.dumps([reply.blocks for reply in analyst.thread.replies])
    for result in await analyst.run(
        "select sum(replace(typed, ',', '')), max(typed) from orders",
        "select sum(status = 'paid'), sum(length(status)) from orders",
        "select sum(case status when 'paid' then 1 end) from orders",
        "select sum(price) from t",
    ):
        assert result["note"] == "1 row."


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("\"'`[]-/*\n a", min_size=1), st.text("\"'`[]-/*\n a"))
def test_any_name_is_known_and_no_string_is_taken_for_one(name, text):
    literal = "'{}'".format(text.replace("'", "''"))
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"create table t ({quoted(name)})")
        refuse_unknown_names(db, f"select {literal}, {quoted(name)} from t")
        with pytest.raises(ActionError, match="no such column"):
            refuse_unknown_names(db, f"select {literal}, {quoted(name + 'b')} from t")
