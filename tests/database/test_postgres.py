import asyncio
import io
from datetime import datetime

import openpyxl
import psycopg
import pytest

pytestmark = pytest.mark.postgres


@pytest.fixture
def role(postgres_url):
    return postgres_url.rpartition("/")[2]


@pytest.fixture(autouse=True)
def db(postgres_url, role, analyst):
    with psycopg.connect(postgres_url, autocommit=True) as db:
        db.execute(f"""
            create table t (price numeric, day date);
            insert into t values (12345678901234567890.10, '2026-01-31');
            create table pay (salary integer);
            create view headcount as select count(*) from pay;
            create extension pgcrypto;
            create role {role} login password 'reading';
            grant select on t, headcount to {role};
        """)
        url = f"postgresql://{role}:reading@{postgres_url.partition('@')[2]}"
        analyst.configure(database=url, tables=["t", "public.headcount"], max_rows=300)
        yield db


async def test_it_reads_exactly_and_postgres_refuses_all_else(analyst, db):
    refused = [
        "WITH x AS (SELECT 1) DELETE FROM t",
        "with x as (delete from t returning *) select * from x",
        "select 1; commit; create temp table x (a int)",
        "copy t to program 'true'",
        "select pg_read_file('PG_VERSION')",
        "select set_config('role', 'postgres', true)",
        "select set_config('transaction_read_only', 'off', true)",
        "select query_to_xml('select * from pay', true, true, '')",
    ]
    exact, many, huge, *errors = await analyst.run(
        "WITH x AS (SELECT * FROM t) SELECT price, day, day, null, '5%' FROM x, headcount;",
        "select generate_series(1, 2000000000)",
        "select repeat('x', 2000000)",
        *refused,
    )
    assert exact["rows"] == [["12345678901234567890.10", "2026-01-31", "2026-01-31", None, "5%"]]
    assert exact["columns"][:3] == ["price", "day", "day"]
    assert "limit of 300 rows" in many["note"]
    assert "over the limit" in huge["error"]
    assert [error["error"][:11] for error in errors] == ["PostgreSQL:"] * len(refused)
    assert db.execute("select count(*) from t").fetchone() == (1,)
    assert "t(price numeric, day date)" in analyst.description
    assert "salary" not in analyst.description


async def test_comments_may_follow_the_final_semicolon(analyst):
    endings = ["", " -- a; b", "; -- it's; done", " ;; /* a /* b; */ */\n"]
    results = await analyst.run(*(f"select 'é;--', $$;$${ending}" for ending in endings))
    assert [result.get("rows") for result in results] == [[["é;--", ";"]]] * len(endings)


@pytest.mark.parametrize(
    ("grant", "fix"),
    [
        ("alter role {} superuser", "ALTER ROLE {} NOSUPERUSER"),
        ("grant pg_read_server_files to {}", "REVOKE pg_read_server_files FROM {}"),
        ("grant update (day) on t to {}", "TRUNCATE ON t FROM {}"),
        ("grant select (salary) on pay to public", "REVOKE SELECT ON pay FROM {}"),
        ("grant execute on function pg_read_file(text) to {}", "ROUTINE pg_read_file(text)"),
        ("create function f() returns int security definer return 1", "ROUTINE f()"),
        ("create extension dblink", "ROUTINE dblink"),
        (
            "alter role {0} noinherit; create role {0}_b role {0}; grant select on pay to {0}_b",
            "REVOKE SELECT ON pay FROM {}_b",
        ),
    ],
)
async def test_a_role_that_can_do_more_is_refused_with_the_fix(analyst, db, role, grant, fix):
    db.execute(grant.format(role))
    (result,) = await analyst.run("select 1")
    assert fix.format(role) in result["error"]


async def test_a_stop_and_the_time_limit_each_cancel_the_query(analyst, db, role, dana):
    async def until_sleeping(count):
        sql = "select count(*) from pg_stat_activity where usename = %s and wait_event = 'PgSleep'"
        async with asyncio.timeout(10):
            while db.execute(sql, [role]).fetchone() != (count,):  # noqa: ASYNC110
                await asyncio.sleep(0.02)

    query = "select set_config('statement_timeout', '0', true), pg_sleep(60)"
    await analyst.run(query, wait=False)
    await until_sleeping(1)
    await dana.runs("stop")
    await until_sleeping(0)

    analyst.configure(seconds=1)
    (result,) = await analyst.run(query)
    assert "cancelled at the 1 s limit" in result["error"]
    await until_sleeping(0)


async def test_an_unknown_name_is_an_error_and_a_small_number_stays_one_in_the_file(analyst):
    unknown, _ = await analyst.run(
        'select sum("Order Amount") from t', "select -1e-7::float8 from generate_series(1, 60)"
    )
    assert 'column "Order Amount" does not exist' in unknown["error"]
    assert analyst.thread.files[0].content.splitlines()[1] == b"-1e-07"


async def test_a_whole_result_is_a_workbook_with_exact_numbers(analyst):
    query = "select price, 19.90, n, 0.5::float, '007', day from t, generate_series(1, 400) n;"
    (result,) = await analyst.run(query, file="xlsx")
    rows = list(openpyxl.load_workbook(io.BytesIO(analyst.thread.files[0].content)).active.values)
    day = datetime.fromisoformat("2026-01-31")
    assert rows[-1] == ("12345678901234567890.10", 19.9, 400, 0.5, "007", day)
    assert (len(rows), "rows" in result) == (401, False)
