"""Erased text leaves a SQLite file that is being written to, and nothing else changes."""

import asyncio
import random
import re
import sqlite3
import sys
from contextlib import closing
from functools import partial

import pytest

from grokdesk.db import scrub
from grokdesk.db.location import open_database
from grokdesk.db.schema import Kept, Table
from grokdesk.privacy.retention import expire
from tests.stored import everything_in, query

# Writes and checkpoints until its input closes, then prints how many rows it added.
OTHER_PROCESS = """
import select, sqlite3, sys
db, count = sqlite3.connect(sys.argv[1], isolation_level=None), 0
while not select.select([sys.stdin], [], [], 0.003)[0]:
    db.execute("insert into tally values (?, hex(randomblob(200)))", [count])
    db.execute("pragma wal_checkpoint(passive)").fetchall()
    if (count := count + 1) == 1:
        print("writing", flush=True)
print(count)
"""
COUNT_AND_CLOSE = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
print(*db.execute("select count(*) from tally").fetchone())
db.close()
"""


@pytest.fixture
async def db(tmp_path, monkeypatch):
    monkeypatch.setattr(scrub, "STEP_PAGES", 128)
    async with open_database(str(tmp_path / "grokdesk.db")) as db:
        query(db.url, "create table memos (id integer primary key, who, title, body)")
        query(db.url, "create index notes_by_title on memos (title)")
        query(db.url, "create table tally (number, filler)")
        yield db


class Notes:
    """Rows of every size, in random order so that they move, and what the table should hold."""

    def __init__(self, db, seed):
        self.db, self.chance = db, random.Random(seed)
        self.people, self.expected = list(range(6)), {}

    def write(self, count):
        for _ in range(count):
            id, who = self.chance.randrange(5000), self.chance.choice(self.people)
            words = f"<{who} said>" * self.chance.choice([1, 5, 20, 50, 90, 700])
            # An overflow page full of these bytes must not be taken for a b-tree page.
            body = words.encode() + bytes([13, 0, 0, 0, 1, 15]) * self.chance.choice([0, 0, 0, 900])
            self.expected[id] = row = {"id": id, "who": who, "title": words[:64], "body": body}
            self.db.execute("replace into memos values (?, ?, ?, ?)", *row.values())

    def erase(self, who):
        self.people.remove(who)
        self.expected = {id: row for id, row in self.expected.items() if row["who"] != who}
        self.db.execute("delete from memos where who = ?", who)
        self.db.request_scrub()

    async def check(self):
        rows = await self.db.run(lambda: self.db.rows("select * from memos"))
        assert {row["id"]: row for row in rows} == self.expected
        assert query(self.db.url, "pragma integrity_check") == ["ok"]


async def traces(db, who):
    """Read by another process, since closing the file here would drop SQLite's locks."""
    cat = await asyncio.create_subprocess_exec("cat", db.url, f"{db.url}-wal", stdout=-1)
    stored, _ = await cat.communicate()
    return len(re.findall(f"<{who} s|{who} said>".encode(), stored))


@pytest.mark.parametrize("seed", range(3))
async def test_erased_rows_leave_no_trace_while_two_processes_write(db, seed):
    memos, left_by_deletion = Notes(db, seed), 0
    await db.run(partial(memos.write, 2000))
    other = await asyncio.create_subprocess_exec(
        sys.executable, "-c", OTHER_PROCESS, db.url, stdin=-1, stdout=-1
    )
    try:
        await other.stdout.readline()
        for who in range(3):
            await db.run(partial(memos.erase, who))
            query(db.url, "pragma wal_checkpoint(truncate)")
            left_by_deletion += await traces(db, who)
            scrubbing, writes = asyncio.create_task(db.scrub()), 0
            while not scrubbing.done():
                await db.run(partial(memos.write, 5))
                writes += 1
            assert scrubbing.result()
            assert writes > 5
            await db.run(partial(memos.write, 300))  # a cached page must not bring them back
            assert await traces(db, who) == 0
    finally:
        count, _ = await other.communicate(b"\n")
    assert left_by_deletion
    assert query(db.url, "select number from tally") == list(range(int(count)))
    await memos.check()


async def test_a_scrub_that_was_cut_short_is_done_again(db):
    memos = Notes(db, 0)
    await db.run(partial(memos.write, 2000))
    await db.run(partial(memos.erase, 0))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(db.scrub(), 0.05)
    await memos.check()
    async with open_database(db.url) as restarted:
        assert await restarted.scrub()
        await db.run(partial(memos.write, 300))
        assert await traces(db, 0) == 0
        assert query(db.url, "select key from unscrubbed") == []
        await memos.check()


async def test_a_file_may_shrink_between_two_steps(db):
    memos = Notes(db, 0)
    await db.run(partial(memos.write, 2000))
    scrubber = db._scrubber
    for _ in range(6):
        assert scrubber.step()
    for who in range(5):
        await db.run(partial(memos.erase, who))
    query(db.url, "vacuum")
    assert not scrubber.step()
    await memos.check()


async def test_closing_a_second_handle_leaves_the_first_its_locks(db):
    """Without them, the next process to close the file deletes the log that is in use."""
    async with open_database(db.url) as second:
        assert await second.scrub()
    for number in range(2):
        await db.run(partial(db.insert, "tally", number=number))
        reader = await asyncio.create_subprocess_exec(
            sys.executable, "-c", COUNT_AND_CLOSE, db.url, stdout=-1
        )
        assert int((await reader.communicate())[0]) == number + 1


async def test_every_batch_of_expired_rows_asks_for_a_scrub(db):
    """A scrub that runs between two batches answers only for the first."""
    batches = [0, 1, 1]

    def remove(db, before):
        if len(batches) == 2:
            db.execute("delete from unscrubbed")
        return batches.pop()

    assert await expire(db, Table("memos", erase=Kept(""), expire=remove), 0) == 2
    assert query(db.url, "select count(*) from unscrubbed") == [1]


async def test_a_file_with_pointer_maps_is_left_to_sqlite(db):
    with closing(sqlite3.connect(db.url)) as operator:
        operator.executescript("pragma auto_vacuum = incremental; vacuum")
    memos = Notes(db, 0)
    await db.run(partial(memos.write, 2000))
    await db.run(partial(memos.erase, 0))
    assert await db.scrub()
    assert b"<0 said>" not in everything_in(db.url)
    await memos.check()


@pytest.mark.parametrize("header", ["0d0000ffff1000", "0d000000011001", "0d000000010800000400"])
def test_a_damaged_page_is_not_written_to(header):
    with pytest.raises(sqlite3.DatabaseError, match="malformed"):
        scrub.unallocated(bytes.fromhex(header).ljust(4096, b"\0"))
