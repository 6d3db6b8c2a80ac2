"""A database that the released bot left in mid-work opens whole, and the work goes on.

record.py made the dumps.
"""

import asyncio
import csv
import io
import json
import logging
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from grokdesk.agent.turn import Turns
from grokdesk.cli import main
from grokdesk.db.location import open_database
from grokdesk.records import Request, ThreadRef
from grokdesk.testing import Office, Thread
from grokdesk.testing.xai import Call, Say
from tests.stored import query

HERE = Path(__file__).parent
PEOPLE = ("ada", "dana", "lee", "mia", "sam")
# The tables that hold history, and the column that names a row.
HISTORY = {
    **dict.fromkeys(("audit", "items", "raises", "reports"), "key"),
    **dict.fromkeys(("calls", "jobs", "schedules", "spend", "submissions"), "id"),
    "threads": "place",
    "heard": "message",
    "forgettings": "scope",
}


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def dialect(request):
    return request.param


@pytest.fixture
def database(request, dialect, tmp_path):
    dump = (HERE / f"{dialect}.sql").read_text(encoding="utf-8")
    if dialect == "sqlite":
        with closing(sqlite3.connect(path := tmp_path / "grokdesk.db")) as db:
            db.executescript(dump)
        return str(path)
    import psycopg

    with psycopg.connect(url := request.getfixturevalue("postgres_url")) as db:
        db.execute(dump)
    return url


@pytest.fixture
def world(dialect):
    return json.loads((HERE / f"{dialect}.json").read_text(encoding="utf-8"))


@pytest.fixture
async def upgraded(tmp_path, database, world):
    """The office as it was, a minute later. The bot has not been started."""
    kept = {"retention_days": None}  # the dump is older every day
    (tmp_path / "manifest.json").write_text(json.dumps(world["manifest"] | kept))
    async with Office(tmp_path) as office:
        office.database, slack = database, office.slack
        office.seconds_ahead = world["now"] + 60 - office.now()
        office.general = slack.add_channel("general", id=world["general"])
        slack.add_channel("team", id="CTEAM")
        office.people = {n: office.user(n, id=f"U{n.upper()}", admin=n == "ada") for n in PEOPLE}
        for user, dm in world["dms"].items():
            slack.dm(slack.users[user], id=dm)
        for fields in map(dict, world["messages"]):
            author, where = fields.pop("user"), fields.pop("conversation")
            text = fields.pop("raw_text")
            slack.add_message(slack.users[author], slack.conversations[where], text, **fields)
        office.model.responder = respond
        yield office
    # This stand-in never stored the old responses, so it answers as if they had expired.
    assert [each for each in office.model.problems if "not found" not in each] == []


def respond(seen):
    if "record_row" in seen.functions:
        row = next(message.text for message in seen.history if message.role == "user")
        return [Call("record_row", {"size": int(json.loads(row)["id"])})]
    return [Say("Upgraded.")]


def thread_about(office, words):
    root = next(each for each in office.general.messages if words in each.raw_text)
    return Thread(office.general, root.ts)


def last_sent(office):
    return "\n".join(message.text for message in office.model.requests[-1].history)


def history(database):
    return {
        name: set(query(database, f"select {key} from {name}")) for name, key in HISTORY.items()
    }


async def test_opening_it_keeps_every_row(upgraded, database, dialect, monkeypatch):
    dump = (HERE / f"{dialect}.sql").read_text(encoding="utf-8")
    tables = set(re.findall(r"(?m)^CREATE TABLE (?:public\.)?(\w+)", dump))
    tables -= {"receipts", "schema_version"}  # bookkeeping of the connection and the migration
    tables = {table for table in tables if "procrastinate" not in table}  # rebuilt, see below

    def first_columns():
        return {table: sorted(query(database, f"select * from {table}")) for table in tables}

    async def grokdesk(*arguments):
        runner = CliRunner(env=upgraded.environment)
        result = await asyncio.to_thread(runner.invoke, main, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    monkeypatch.chdir(upgraded.folder)
    monkeypatch.setattr(logging.root, "handlers", [])  # the commands replace them
    before, audit = first_columns(), await grokdesk("audit")
    assert first_columns() == before
    if dialect == "postgres":
        pending = query(database, "select key from requests where body is not null order by id")
        assert query(database, "select key from queue order by id") == pending
    for words in ("revenue", "Herons are up.", "web_search", "forget", "pause", "file-"):
        assert words in audit
    spent = list(csv.DictReader(io.StringIO(await grokdesk("usage", "--month", "2025-06"))))
    total = sum(query(database, "select ticks from spend")) / 10**10
    assert sum(float(row["usd"]) for row in spent) == pytest.approx(total)


async def test_its_unfinished_work_is_finished_and_its_threads_go_on(upgraded, database, world):
    office, before = upgraded, history(database)
    dana, team = office.people["dana"], office.slack.conversations["CTEAM"]
    await office.start()
    await office.settled()

    assert thread_about(office, "Everest").answers == ["Upgraded."]
    assert [message.markdown for message in team.messages] == ["Clicked card"]
    (listed,) = dana.whispers
    assert all(words in listed.text for words in ("Morning news", "Paused news", "Paused."))
    (file,) = thread_about(office, "add the size").files
    rows = csv.DictReader(io.StringIO(file.content.decode("utf-8-sig")))
    assert [(row["id"], row["size"]) for row in rows] == [(n, n) for n in "123456"]
    assert office.model.batches.charges.total() == 3  # the samples were not paid for again

    waiting = thread_about(office, "Waiting card")
    await dana.clicks("Approve", on=waiting.cards[0])
    assert (team.messages[-1].markdown, waiting.answers) == ("Waiting card", ["Upgraded."])

    await office.travel_to(world["now"] + 3600)
    assert [message.markdown for message in team.messages[2:]] == ["Upgraded."]
    assert "Morning news" in last_sent(office)

    for opening, remembered, may_search in (
        ("off to Peru", "It is Lima.", True),
        ("our revenue", "Revenue is 4,217.", False),
        ("name the project", "They chose the name Heron.", True),
    ):
        thread = await dana.says("@Grok go on", to=thread_about(office, opening))
        assert thread.last.markdown == "Upgraded."
        assert last_sent(office).count(remembered) == 1
        assert ("web_search" in office.model.requests[-1].tools) == may_search

    await dana.says("@Grok what was said here?", to=thread_about(office, "my secret"))
    assert "zebra" not in last_sent(office)
    assert "Market" in (await dana.runs("reports")).text

    after = history(database)
    assert all(before.values())
    assert {table: rows - after[table] for table, rows in before.items()} == {
        t: set() for t in after
    }
    assert query(database, "select action from audit where kind = 'failure'") == []


async def test_it_gets_the_schema_of_a_new_database_and_a_format_that_0_1_0_refuses(
    database, dialect, tmp_path
):
    async with open_database(database) as old, open_database(str(tmp_path / "new.db")) as new:

        async def columns(db, table):
            cursor = await db.run(lambda: db._cursor(f"select * from {table} limit 0", ()))
            return [column[0] for column in cursor.description]

        for table in query(new.url, "select name from sqlite_master where type = 'table'"):
            if table != "sqlite_sequence":
                assert await columns(old, table) == await columns(new, table)
    version = "pragma user_version" if dialect == "sqlite" else "select version from schema_version"
    assert query(database, version) == [2]


async def test_a_turn_that_was_stopped_at_a_limit_keeps_its_button(database):
    (key,) = query(database, "select key from requests where ending like '%ask_raise%'")
    async with open_database(database) as db:
        state = await Turns(db).state(Request(key, "UMIA", ThreadRef("")))
    assert [button.action for button in state.ending.notice.buttons] == ["ask_raise"]
