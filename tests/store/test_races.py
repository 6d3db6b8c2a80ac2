"""Work that overlaps an erasure or a cancellation, on both databases."""

import asyncio
import threading
import time

import pytest

from grokdesk.db.location import open_database
from grokdesk.features.reports.store import Reports
from grokdesk.privacy.erasure import Eraser, Scope
from grokdesk.records import Question, Report, Request, ThreadRef
from grokdesk.runtime.queue import Journal
from tests.stored import query

PLACE = ThreadRef("C1", "1.0")
QUESTION = Question("q", "U1", PLACE, "q", text="hello", ts="1.0")
ORDER = Request("order", "U1", ThreadRef(""))


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def location(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return str(tmp_path / "grokdesk.db")


@pytest.fixture
async def db(location):
    async with open_database(location) as db:
        yield db


@pytest.mark.parametrize("scope", [Scope("U1"), Scope(place=PLACE)], ids=["person", "thread"])
async def test_a_report_that_is_finished_during_an_erasure_is_not_kept(db, scope):
    await Journal(db).add(QUESTION)
    await Eraser(db).start(ORDER, scope, by_admin=False)
    await Reports(db).save(Report("r", PLACE, "q", "U1", "Title", "secret", (), time.time()))
    is_at_work = await Eraser(db).erase(ORDER, scope, by_admin=False)
    assert query(db.url, "select key from reports") == []
    assert is_at_work


async def test_the_clean_up_after_a_cancelled_write_sees_how_it_ended(db):
    begun, release = threading.Event(), threading.Event()

    def write():
        db.insert("marked", id="1")
        begun.set()
        release.wait(0.2)  # only a reader that overtakes it cuts this short

    async def write_and_clean_up():
        try:
            await db.run(write, [])
        except asyncio.CancelledError:
            return await db.read(lambda: db.column("select id from marked"))
        finally:
            release.set()

    task = asyncio.create_task(write_and_clean_up())
    assert await asyncio.to_thread(begun.wait, 10)
    task.cancel()
    assert await task == ["1"]
