"""What the index finds, for whom, and what it gives up."""

import json
import time
from dataclasses import replace
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grokdesk.agent.store.threads import record_copies
from grokdesk.config import ManifestFile
from grokdesk.db.location import open_database
from grokdesk.db.moving import move
from grokdesk.features.knowledge.index import candidates, postings, store, upkeep
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.records import Counts, Message, Passage, Query
from grokdesk.privacy.erasure import Scope, forget
from grokdesk.privacy.retention import apply_retention
from grokdesk.records import Request, ThreadRef
from grokdesk.runtime.tasks import in_background
from grokdesk.terms import query_terms
from grokdesk.terms import terms as terms_of
from tests.knowledge.feeding import eventually
from tests.stored import everything_in, query

START = 1_700_000_000
HOURS = 7200  # far enough apart to be no conversation


def said(second, text, *, channel="C1", thread=None, user="U1", author="Dana", edited_at=0):
    root = "" if thread is None else f"{START + thread}.000100"
    return Message(channel, f"{START + second}.000100", root, user, author, text, edited_at)


async def found(index, text, **filters):
    return [hit.text for hit in await index.keyword_search(Query(text, **filters))]


@pytest.fixture
async def index(grokdesk_database, monkeypatch):
    monkeypatch.setattr(postings, "BLOCK_SIZE", 16)  # so that a few entries cross blocks
    async with open_database(grokdesk_database) as db:
        index = Index(db)
        await index.put_channel("C1", "it", False)
        await index.put_channel("C2", "board", True)
        yield index


SCRIPTS = {
    "The printers were failing": ["printer fails", "ＰＲＩＮＴＥＲ"],  # noqa: RUF001
    "Umzug in die Hauptstraße": ["HAUPTSTRASSE"],
    "Biuro w Łodzi, café": ["lodzi", "CAFE"],
    "Die Rechnungen kamen": ["Rechnung"],
    "Мы отправили счета": ["счетов"],
    "我们的退款政策是三十天": ["退款政策", "款"],
    "パスワードをリセットする": ["ﾊﾟｽﾜｰﾄﾞ"],
    "환불정책은 여기": ["환불"],
    "นโยบายการคืนเงินของบริษัท": ["คืนเงิน"],
    "छुट्टी की नीति": ["छुट्टी"],
    "سِيَاسَة الإجازات": ["سياسة"],
    "got ERR_809": ["err_809", "809", "ERR-809"],
    "got ERR_810": ["ERR_810"],
    "shipped v2.3.1": ["v2.3.1", "2.3.1"],
    "shipped v2.1.3": ["v2.1.3"],
    "who is it": ["Who is it?"],
}


async def test_words_are_found_in_any_script_and_spelling(index):
    await index.put_messages([said(n * HOURS, text) for n, text in enumerate(SCRIPTS)], 1)
    for text, queries in SCRIPTS.items():
        for asked in queries:
            assert await found(index, asked, limit=1) == [text], asked


async def test_a_query_is_only_text(index):
    await index.put_messages([said(0, "vpn \0 \ud83d down")], 1)
    for asked in ['"vpn', "vpn AND (", "NEAR(vpn*", "-vpn:'; --", "vpn\0\ud83d", "vpn " * 9999]:
        assert len(await found(index, asked)) == 1
    for asked in ["", "*", "?!", "___", "#time", "@U1", "x" * 99_999]:
        assert await found(index, asked) == []


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text())
def test_any_text_gives_terms_that_can_be_stored_and_asked_for(text):
    terms = terms_of(text)
    assert " ".join(terms).encode().decode().split() == terms
    assert not any(term[0] in "#@" for term in terms)
    wanted = {each.term for each in query_terms(text)}
    assert wanted <= set(terms)
    assert bool(wanted) == bool(terms)


async def test_rights_and_filters_apply_before_ranking(index):
    mine = said(0, "the budget, among many other things", user="U2")
    await index.put_messages([mine], 1)
    [alone] = await index.keyword_search(Query("budget", channels=["C1"], sources=[]))
    await index.put_messages([said(n + HOURS, "budget", channel="C2") for n in range(120)], 1)
    await index.put_document("plans", "a.md", "Budget", START + HOURS, "1", [Passage("", "sums")])

    assert await index.keyword_search(Query("budget", channels=["C1"], sources=[])) == [alone]
    assert await found(index, "budget", users=["U2"]) == [mine.text]
    assert await found(index, "budget", since=START, until=START + 1) == [mine.text]
    assert await found(index, "budget", channels=[], sources=["plans"]) == ["sums"]
    assert await found(index, "budget", channels=[], sources=[]) == []
    assert await found(index, "budget", users=[]) == []


async def test_past_the_budget_a_common_word_still_lifts_a_rare_ones_match(index, monkeypatch):
    monkeypatch.setattr(candidates, "MAX_SCORED", 210)
    texts = ["vpn down", *["vpn"] * 209, *["down"] * 220]
    await index.put_messages([said(n * HOURS, text) for n, text in enumerate(texts)], 1)
    assert await found(index, "vpn down", limit=1) == ["vpn down"]


async def test_an_answer_is_found_by_its_question_until_that_changes(index):
    question = said(0, "How do I fix the VPN?")
    reply = said(9 * HOURS, "Open port 500", thread=0, author="Lee")
    elsewhere = [said(1, "Lunch?", channel="C2"), said(HOURS, "Good morning")]
    await index.put_messages([reply, question, *elsewhere], 1)
    hits = await index.keyword_search(Query("vpn"))
    assert [hit.text for hit in hits] == [question.text, reply.text]
    assert [each.id for each in await index.around(hits[1])] == [question.id, reply.id]

    await index.put_messages([replace(question, text="And the proxy?", edited_at=5)], 2)
    assert await found(index, "vpn") == []
    assert reply.text in await found(index, "proxy")
    await index.remove_message("C1", question.ts)
    assert await found(index, "proxy") == []


async def test_words_in_the_querys_order_rank_higher(index):
    texts = ["refund policy for travel", "policy on travel refund"]
    await index.put_messages([said(0, texts[0]), said(HOURS, texts[1])], 1)
    assert await found(index, "refund policy") == texts


async def test_an_older_copy_undoes_no_edit_deletion_or_drop(index):
    edited, emptied, deleted = (said(n * HOURS, "draft") for n in range(3))
    old = [edited, emptied, deleted, said(0, "draft", channel="C2")]
    await index.put_messages(old, 1)
    edits = [replace(edited, text="final", edited_at=5), replace(emptied, text="", edited_at=5)]
    await index.put_messages(edits, 2)
    await index.remove_message("C1", deleted.ts)
    await index.drop_channel("C2")
    await index.put_messages(old, 3)
    assert await found(index, "draft final") == ["final"]


async def test_a_file_gives_one_hit_and_is_replaced_whole(index, monkeypatch):
    monkeypatch.setattr(store, "PASSAGES_AT_ONCE", 25)
    filler = [Passage("Other", f"rule {n}") for n in range(60)]
    refunds = Passage("Refunds", "Within thirty days")
    await index.put_document("docs", "a/b.md", "Handbook", 5, "1", [*filler, refunds])
    [hit] = await index.keyword_search(Query("handbook refund"))
    assert (hit.id, hit.heading) == ("docs/a/b.md", "Refunds")
    assert hit.text.startswith(refunds.text)
    assert [each.fingerprint for each in await index.documents("docs")] == ["1"]

    await index.put_document("docs", "a/b.md", "Handbook", 6, "2", filler[:1])
    assert await found(index, "refund") == []
    assert await index.counts() == Counts(channels=2, messages=0, documents=1, passages=1)


async def test_removed_words_and_their_stems_leave_the_files(index, grokdesk_database):
    words = ["zebrafishes", "quokkas", "narwhals", "axolotls", "pangolins"]
    await index.put_messages([said(n + 9, f"filler {n}") for n in range(40)], 1)
    messages = [said(0, words[0]), said(1, words[1]), said(2, words[2], channel="C2")]
    await index.put_messages(messages, 1)
    await index.put_document("docs", "a", words[3], 1, "1", [Passage("", words[3])])
    await index.put_document("wiki", words[4], "", 1, "1", [Passage("", words[4])])
    assert all(word.encode() in everything_in(grokdesk_database) for word in words)

    await index.remove_message("C1", messages[0].ts)
    await index.put_messages([said(1, "changed", edited_at=5)], 2)
    await index.drop_channel("C2")
    await index.remove_document("docs", "a")
    await index.drop_source("wiki")
    assert await index.db.scrub()
    stored = everything_in(grokdesk_database)
    assert [word for word in words if word[:5].encode() in stored] == []
    assert await found(index, "filler 39", limit=1) == ["filler 39"]

    await index.drop_channel("C1")
    assert query(grokdesk_database, "select term from knowledge_postings") == []


@pytest.mark.parametrize(
    ("scope", "left"),
    [
        (Scope(user="U1"), {"walrus"}),
        (Scope(place=ThreadRef("C1", f"{START}.000100")), {"gazelle"}),
        (Scope("U1", ThreadRef("C1", f"{START}.000100")), {"walrus", "gazelle"}),
    ],
)
async def test_what_is_forgotten_goes_and_stays_out(index, grokdesk_database, scope, left):
    messages = [
        said(0, "ocelot"),
        *(said(n + 2, "lemur", thread=0) for n in range(60)),
        said(1, "walrus", thread=0, user="U2", author="Lee"),
        said(HOURS, "gazelle"),
    ]
    await index.put_messages(messages, 1)
    order = Request(key="forget", place=ThreadRef("D1"), user="U1")
    await forget(index.db, None, order, scope, by_admin=True)
    await index.put_messages(messages, time.time())

    words = {message.text for message in messages}
    assert set(await found(index, " ".join(words))) == left
    stored = everything_in(grokdesk_database)
    assert {word for word in words if word[:5].encode() in stored} == left
    await index.put_messages([said(int(time.time()) + 5 - START, "tapir", thread=0)], 1)
    assert "tapir" in await found(index, "tapir")


async def test_an_edited_file_or_a_channel_made_private_leaves_transcripts(
    index, grokdesk_database
):
    await index.put_document("docs", "a", "", 1, "1", [Passage("", "before")])
    for source in ("C1:", "C2:", "documents/docs/a"):
        await index.db.run(partial(record_copies, index.db, source, ThreadRef("C9", "1"), [source]))
    await index.put_channel("C1", "renamed", False)
    await index.put_channel("C2", "board", True)
    assert len(query(grokdesk_database, "select source from copies")) == 3

    await index.put_channel("C1", "renamed", True)
    await index.put_document("docs", "a", "", 2, "2", [Passage("", "after")])
    assert query(grokdesk_database, "select source from copies") == ["C2:"]


async def test_only_the_indexs_own_age_limit_applies(index, tmp_path):
    messages = [said(0, "old news"), said(int(time.time()) - START, "fresh news")]
    await index.put_messages(messages, 1)
    await index.put_document("docs", "a", "", 1, "1", [Passage("", "filed news")])
    path = tmp_path / "limited.json"
    path.write_text(json.dumps({"retention_days": 1, "knowledge": {"slack": {"max_age_days": 9}}}))
    file = ManifestFile(path, {})
    await apply_retention(index.db, file.current)
    assert len(await found(index, "news")) == 3

    limited = Index(index.db, file)
    assert set(await found(limited, "news")) == {"fresh news", "filed news"}
    await limited.expire(limited.oldest())
    await limited.put_messages(messages, 2)
    assert set(await found(index, "news")) == {"fresh news", "filed news"}


@pytest.mark.sqlite
async def test_a_backup_holds_the_index(index, tmp_path):
    await index.put_messages([said(0, "vpn down")], 1)
    await index.db.back_up(tmp_path / "copy.db")
    async with open_database(str(tmp_path / "copy.db")) as copy:
        assert await found(Index(copy), "vpn") == ["vpn down"]


@pytest.mark.sqlite
@pytest.mark.postgres
async def test_a_move_to_postgres_keeps_every_hit_and_score(index, postgres_url):
    await index.put_messages([said(n, text) for n, text in enumerate(SCRIPTS)], 1)
    await index.put_document("docs", "a", "Printers", 1, "1", [Passage("", "退款")])
    asked = Query("failing printer 退款 809", limit=20)
    before = await index.keyword_search(asked)
    await move(index.db.path, postgres_url)
    async with open_database(postgres_url) as db:
        moved = Index(db)
        assert await moved.keyword_search(asked) == before != []
        await moved.put_channel("C3", "new", False)
        await moved.put_messages([said(0, "printer", channel="C3")], 1)
        assert await found(moved, "printer", channels=["C3"], sources=[]) == ["printer"]


@pytest.mark.sqlite
async def test_upkeep_clears_the_files_of_messages_past_the_age_limit(index, tmp_path, monkeypatch):
    monkeypatch.setattr(upkeep, "SCRUB_SECONDS", 0.01)
    await index.put_messages([said(0, "capybara")], 1)
    path = tmp_path / "limited.json"
    path.write_text(json.dumps({"knowledge": {"slack": {"enabled": True, "max_age_days": 9}}}))
    file = ManifestFile(path, {})

    async def is_gone():
        return b"capyb" not in everything_in(str(index.db.path))

    async with (
        in_background(upkeep.expire_messages(index.db, file)),
        in_background(upkeep.scrub_soon(index.db, file)),
    ):
        await eventually(is_gone)
