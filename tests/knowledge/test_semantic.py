"""Search by meaning, with real models from Hugging Face."""

import asyncio
import json
import shutil
import time
from contextlib import AsyncExitStack

import numpy as np
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from grokdesk.agent.store.claims import Claims
from grokdesk.config import ManifestFile
from grokdesk.db.location import open_database
from grokdesk.features.knowledge.index.search import Searcher
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.records import Hit, Message, Passage, Query
from grokdesk.features.knowledge.semantic import blend, service, worker
from grokdesk.features.knowledge.semantic.store import VectorStore
from grokdesk.features.knowledge.settings import requirements
from grokdesk.privacy.erasure import Scope, forget
from grokdesk.records import Request, ThreadRef
from grokdesk.runtime.tasks import in_background
from grokdesk.testing.xai import Call
from tests.knowledge.commands import operator, write, write_export  # noqa: F401
from tests.knowledge.feeding import Indexed
from tests.stored import everything_in

ONNX = "Xenova/all-MiniLM-L6-v2"
SAFETENSORS = "sentence-transformers/all-MiniLM-L6-v2"
START = 1_700_000_000
# The question shares no word with the answer.
ASKED, ANSWER = "car trouble", "My automobile broke down and its engine will not start"
OTHERS = ["The invoice for March is overdue", "Lunch is pizza today", "Please review my slides"]

slow = pytest.mark.slow


def said(day, text, channel="C1", user="U1", edited_at=0):
    return Message(channel, f"{START + day * 86_400}.000100", "", user, "Dana", text, edited_at)


def name_model(file, model):
    knowledge = {"slack": {"enabled": True}, "embedding_model": model}
    file.path.write_text(json.dumps({"knowledge": knowledge}))
    file.refresh()


async def found(searcher, text=ASKED, **filters):
    return [hit.text for hit in await searcher.search(Query(text, **filters))]


async def until(read, expected):
    async with asyncio.timeout(60):  # the first use downloads the model
        while await read() != expected:  # noqa: ASYNC110
            await asyncio.sleep(0.02)


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(service, "POLL_SECONDS", 0.02)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "semantic.json").write_text("{}")
    file = ManifestFile(tmp_path / "semantic.json", {})
    name_model(file, ONNX)
    return file


@pytest.fixture
async def index(grokdesk_database, file):
    async with open_database(grokdesk_database) as db:
        index = Index(db, file)
        await index.put_channel("C1", "it", False)
        await index.put_channel("C2", "board", True)
        await index.put_messages([said(n, text) for n, text in enumerate(OTHERS)], 1)
        yield index


@pytest.fixture
def searcher(index, file):
    return Searcher(index.db, file)


def test_a_hit_without_a_vector_keeps_its_place():
    scores = {7: 4, 1: 3, 8: 2, 2: 1}
    by_words = [Hit(id=f"w{n}", text="", score=score, entry=n) for n, score in scores.items()]
    by_meaning = [Hit(id=id, text="", score=1, entry=int(id[1])) for id in ("w2", "m3")]

    assert [h.id for h in blend.merge(by_words, by_meaning, 5)] == ["w7", "w2", "w8", "m3", "w1"]
    assert blend.merge(by_words, by_meaning, 8)[0].id == "w2"


async def test_without_the_extra_keywords_answer_and_say_why(searcher, file, monkeypatch):
    monkeypatch.setattr(worker, "LIBRARIES", ("not_installed",))

    async with searcher.semantic.loaded() as problem:
        assert await found(searcher, "pizza") == [OTHERS[1]]

    assert "needs the semantic extra" in problem
    assert await searcher.semantic.status() == problem
    [fault] = requirements(file.current).checks["knowledge.embedding_model"](file.path)
    assert "extra is not installed" in fault


@slow
async def test_the_bot_finds_an_answer_in_other_words(office, model, dana, lee):
    office.enable("search_knowledge")
    await Indexed(office).switch_on()
    office.configure(knowledge={"embedding_model": ONNX})
    await dana.says(ANSWER)
    await until(VectorStore(office.bot.services.db).progress, (1, 1))

    model.will(Call("search_knowledge", {"query": ASKED}))
    model.will_say("Found it.")
    await lee.says("@Grok look it up")

    assert f"> {ANSWER}" in model.requests[-1].results[-1]


@slow
def test_import_and_sync_make_vectors_for_the_next_search(operator):  # noqa: F811
    sources = {"handbook": {"path": "handbook"}}
    operator.configure(slack={"enabled": True}, sources=sources, embedding_model=ONNX)
    write({"a.md": "Customers get their money back within 30 days.", "b.md": OTHERS[1]})
    message = {"type": "message", "ts": f"{START}.000100", "user": "U1", "text": ANSWER}
    write_export({"channels.json": [{"id": "C1", "name": "it"}], "it/2023-11-14.json": [message]})
    assert f"until {ONNX} has loaded" in operator.run("status").stdout

    assert "1 of 1 messages" in operator.run("import", "export.zip").stdout
    assert operator.ids(ASKED) == [f"C1:{START}.000100"]
    operator.run("sync")
    assert operator.ids("refund") == ["handbook/a.md"]
    assert "3 of 3 messages and passages" in operator.run("status").stdout


@slow
async def test_rights_and_filters_come_before_ranking(index, searcher, monkeypatch):
    monkeypatch.setattr(blend, "CANDIDATES", 10)
    closer = [said(10 + n, "vehicle problems", "C2", "U2") for n in range(30)]
    await index.put_messages([*closer, said(5, ANSWER)], 1)
    await index.put_document("hr", "a", "", START, "1", [Passage("", "vehicle problems")])
    await searcher.semantic.fill()

    async with searcher.semantic.loaded():
        assert set(await found(searcher)) == {"vehicle problems"}
        assert await found(searcher, channels=["C1"], sources=[]) == [ANSWER]
        assert await found(searcher, users=["U1"]) == [ANSWER]
        assert await found(searcher, since=START + 1, until=START + 6 * 86_400) == [ANSWER]
        assert await found(searcher, channels=[], sources=["hr"]) == ["vehicle problems"]
        assert await found(searcher, channels=[], sources=[]) == []
        for nothing in ("medieval falconry", "zxqv blorft", "退款政策", "", "\ud800"):
            assert await found(searcher, nothing) == []


@slow
@pytest.mark.parametrize("change", ["edit", "delete", "forget", "drop"])
async def test_a_change_reaches_the_vectors_of_every_replica(
    index, searcher, file, grokdesk_database, change
):
    message = said(5, ANSWER, "C2", "U2")
    await index.put_messages([message], 1)
    async with AsyncExitStack() as stack:
        other = Searcher(await stack.enter_async_context(open_database(grokdesk_database)), file)
        for each in (searcher, other):
            await stack.enter_async_context(in_background(each.semantic.run()))
        for each in (searcher, other):
            await until(lambda each=each: found(each), [ANSWER])
        sql = "select vector from knowledge_vectors order by entry desc"
        vector = await index.db.read(lambda: index.db.value(sql))

        if change == "edit":
            await index.put_messages([said(5, "The puppy is adorable", "C2", "U2", 1)], 2)
            await until(lambda: found(other, "cute dog"), ["The puppy is adorable"])
        elif change == "delete":
            await index.remove_message("C2", message.ts)
        elif change == "forget":
            order = Request(key="forget", place=ThreadRef("D1"), user="U2")
            await forget(index.db, None, order, Scope(user="U2"), by_admin=True)
        else:
            await index.drop_channel("C2")

        async def in_memory():
            return {len(each.semantic._model.signs) for each in (searcher, other)}

        await until(in_memory, {len(OTHERS) + (change == "edit")})
        assert await found(other) == []
        assert vector not in await index.db.read(lambda: index.db.column(sql))
    if not index.db.is_shared:
        assert await index.db.scrub()
        assert vector not in everything_in(grokdesk_database)


@slow
async def test_filling_waits_for_another_process_and_takes_up_its_work(
    index, searcher, monkeypatch
):
    monkeypatch.setattr(service, "ENTRIES_AT_ONCE", 1)
    vectors, claims = VectorStore(index.db), Claims(index.db)
    await searcher.semantic.fill()
    await index.put_messages([said(5, ANSWER), said(6, "car wash")], 1)
    await claims.take(service.LEASE, "crashed", 1.5)
    started = time.monotonic()

    async with searcher.semantic.loaded():
        assert await found(searcher) == ["car wash"]
    assert await vectors.progress() == (3, 5)
    await searcher.semantic.fill()

    assert time.monotonic() - started > 1.4
    assert await vectors.progress() == (5, 5)


@slow
async def test_what_is_deleted_while_it_is_embedded_gets_no_vector(index, searcher, monkeypatch):
    add = VectorStore.add

    async def delete_first(self, began, entries):
        await index.remove_message("C1", said(0, "").ts)
        await add(self, began, entries)

    monkeypatch.setattr(VectorStore, "add", delete_first)
    await searcher.semantic.fill()

    assert await VectorStore(index.db).progress() == (2, 2)


@slow
async def test_a_changed_model_replaces_the_vectors_and_none_removes_them(index, searcher, file):
    await index.put_messages([said(5, ANSWER)], 1)

    def stored():
        sql = "select vector from knowledge_vectors order by entry"
        return index.db.read(lambda: index.db.column(sql))

    async with in_background(searcher.semantic.run()):
        await until(lambda: found(searcher), [ANSWER])
        first = await stored()
        name_model(file, SAFETENSORS)
        assert await found(searcher) == []
        await until(lambda: found(searcher), [ANSWER])
        second = await stored()
        name_model(file, None)
        await until(stored, [])

    assert len(second) == 4
    assert not set(first) & set(second)
    # These are the same weights, so our conversion has to agree with the published ONNX file.
    for pair in zip(first, second, strict=True):
        assert np.corrcoef([np.frombuffer(each, np.int8) for each in pair])[0, 1] > 0.96


@slow
async def test_a_broken_folder_is_explained_and_works_once_mended(
    index, searcher, file, tmp_path, monkeypatch
):
    from grokdesk.features.knowledge.semantic.model import find_model

    monkeypatch.setattr(service, "RETRY_SECONDS", 0.1)
    await index.put_messages([said(5, ANSWER)], 1)
    (tmp_path / "model").mkdir()
    name_model(file, "./model")
    check = requirements(file.current).checks["knowledge.embedding_model"]
    assert "it needs tokenizer.json" in check(file.path)[0]

    async def is_explained():
        return "it needs tokenizer.json" in await searcher.semantic.status()

    async with in_background(searcher.semantic.run()):
        await until(is_explained, True)
        assert await found(searcher, "pizza") == [OTHERS[1]]
        shutil.copytree(find_model(ONNX, tmp_path), tmp_path / "model", dirs_exist_ok=True)
        await until(lambda: found(searcher), [ANSWER])
        assert check(file.path) == []

        searcher.semantic._model.worker._process.kill()
        assert await found(searcher, "pizza") == [OTHERS[1]]
        await until(lambda: found(searcher), [ANSWER])


@slow
async def test_a_name_that_the_hub_lacks_is_explained(searcher, file, tmp_path, monkeypatch):
    async with TestServer(web.Application(), host="127.0.0.1") as hub:  # answers 404
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.port}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        name_model(file, "acme/missing")
        await searcher.semantic.fill()

    assert "the download failed: " in (status := await searcher.semantic.status())
    assert "404" in status
    assert await found(searcher, "pizza") == [OTHERS[1]]
