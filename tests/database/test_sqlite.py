import asyncio
import csv
import json
import sqlite3
from contextlib import closing

import pytest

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
