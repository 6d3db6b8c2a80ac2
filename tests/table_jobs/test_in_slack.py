import asyncio
import csv
import io
import json

import grpc
import openpyxl
import pytest

from bench.speed.vendor import serving_vendor
from grokdesk import Destination, action
from grokdesk.demo.model import ScriptedModel
from grokdesk.demo.stories import STORIES, table
from grokdesk.features.table_jobs.answers import RECORD
from grokdesk.features.table_jobs.chat import delivery
from grokdesk.privacy.audit import Audit
from grokdesk.testing.xai import Call, Fail, Say, Search

PAGE = "https://example.com/firm"
JOB = {"file": "firms.csv", "task": "Find it.", "columns": [{"name": "size", "type": "integer"}]}


def firms(count):
    lines = (f"{number:05};Zoë {number}\n" for number in range(1, count + 1))
    return {"firms.csv": f"id;name\n{''.join(lines)}".encode()}


def number_of(seen):
    return int(json.loads(next(m.text for m in seen.history if m.role == "user"))["id"])


def said(messages):
    return "\n".join(message.text for message in messages)


def rows_in(file):
    return list(csv.DictReader(io.StringIO(file.content.decode("utf-8-sig")), delimiter=";"))


class Grok:
    """Proposes `job` when asked to add something, and gives each row its own number."""

    def __init__(self):
        self.job = JOB
        self.rows = []
        self.chat = []

    def row(self, seen):
        return [Call(RECORD, {"size": number_of(seen), "size source": PAGE, "country": "PT"})]

    def __call__(self, seen):
        if RECORD in seen.functions:
            self.rows.append(number_of(seen))
            return self.row(seen)
        self.chat.append(seen)
        last = seen.history[-1]
        is_asked = last.role == "user" and " add " in last.text
        return [Call("enrich_table", self.job)] if is_asked else [Say("Noted.")]


@pytest.fixture
def grok(office, monkeypatch):
    monkeypatch.setattr(delivery, "EDIT_SECONDS", 0)
    office.configure(batch={"live_rows": 3, "pause_seconds": 0.01, "poll_seconds": 0.02})
    office.model.responder = grok = Grok()
    return grok


@pytest.fixture
def propose(grok, dana):
    async def propose(count=6, to=None, **changes):
        grok.job = JOB | changes
        return await dana.says("@Grok please add the size", to=to, files=count and firms(count))

    return propose


@pytest.fixture
def held(office, dana, propose):
    """Start a job of six rows, of which the last stays pending. Gives its thread and progress."""

    async def held():
        thread = await propose()
        office.model.batches.hold(lambda seen: number_of(seen) == 6)
        await dana.clicks("Approve", on=thread.cards[0], wait=False)
        await office.slack.until(lambda: "5 of 6 rows done" in said(thread.replies))
        return thread, next(message for message in thread.replies if "Cancel" in message.buttons)

    return held


async def test_a_table_is_sampled_once_and_comes_back_with_a_summary(office, dana, grok, propose):
    def row(seen):
        if (number := number_of(seen)) == 6:
            return [Fail(grpc.StatusCode.INVALID_ARGUMENT)]
        size = None if number == 5 else number
        return [Search("firm", [PAGE]), Call(RECORD, {"size": size, "size source": PAGE})]

    grok.row = row
    office.configure(actions={"enrich_table": {"approval": "none"}})
    thread = await propose(tools=["web_search"], task="Ask <!channel> *now*")
    (card,) = thread.cards
    for words in ("firms.csv: 6 rows", "size (whole number)", "Searching the web", "About $"):
        assert words in card.text
    assert all(words in card.text for words in ("name: Zoë 3", "size: 3", f"size source: {PAGE}"))
    assert '{"type": "text", "text": "Ask <!channel> *now*"}' in json.dumps(card.blocks)
    assert sorted(grok.rows) == [1, 2, 3]

    await office.restart()
    await dana.clicks("Approve", on=card)

    (file,) = thread.files
    rows = rows_in(file)
    assert file.name == "firms-enriched.csv"
    assert [row["size"] for row in rows] == ["1", "2", "3", "4", "not found", ""]
    assert (rows[0]["id"], rows[0]["name"], rows[0]["size source"]) == ("00001", "Zoë 1", PAGE)
    assert rows[5]["error"] == "xAI refused it as invalid."
    assert sorted(grok.rows) == [1, 2, 3, 4, 5, 6]
    summary = "5 done (1 with a value not found), 1 failed. Cost: $"
    assert summary in said(thread.replies)
    await dana.says("@Grok how did it go?", to=thread)
    assert any(summary in message.text for message in grok.chat[-1].history)


async def test_a_revision_withdraws_only_that_persons_card(dana, lee, propose):
    thread = await propose()
    await lee.says("@Grok please add the size", to=thread)
    first, lees = thread.cards
    await propose(0, to=thread, columns=[*JOB["columns"], {"name": "country"}])

    assert "Replaced" in first.text
    assert thread.cards[0] is lees
    await dana.clicks("Approve", on=thread.cards[1])
    assert {row["country"] for row in rows_in(thread.files[0])} == {"PT"}


async def test_a_job_leaves_its_thread_free_and_outlives_a_restart(office, dana, grok, held):
    thread, progress = await held()
    await dana.says("@Grok hello", to=thread, wait=False)
    await office.slack.until(lambda: thread.answers.count("Noted.") == 2)

    async with asyncio.timeout(10):
        await office.bot.queue.close(grace_seconds=3600)
    await office.restart()
    office.model.batches.release()
    await office.settled()

    assert [message for message in thread.replies if "of 6 rows" in message.text] == [progress]
    assert "6 of 6" in progress.text
    assert not progress.buttons
    assert len(thread.files) == 1
    assert sorted(grok.rows) == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("how", ["owner", "admin", "command", "xai"])
async def test_a_cancelled_job_returns_what_was_finished(office, dana, lee, admin, held, how):
    thread, progress = await held()
    await lee.clicks("Cancel", on=progress, wait=False)
    await office.slack.until(lambda: lee.whispers)
    assert "Only its owner or an admin" in said(lee.whispers)

    if how == "command":
        assert "Stopped" in str(await dana.runs("/grok stop"))
    elif how == "xai":
        office.model.batches.cancel_by_xai("Out of credit")
        await office.settled()
    else:
        await {"owner": dana, "admin": admin}[how].clicks("Cancel", on=progress)

    assert [row["size"] for row in rows_in(thread.files[0])] == ["1", "2", "3", "4", "5", ""]
    assert ("Out of credit" if how == "xai" else "was cancelled") in thread.last.text
    assert "1 not run" in thread.last.text


async def test_paid_rows_are_collected_once_their_batch_can_be_read_again(
    office, held, monkeypatch
):
    monkeypatch.setattr(delivery, "UNREADABLE_SECONDS", 0)
    thread, _ = await held()
    office.model.batches.fail("GetBatch", grpc.StatusCode.INVALID_ARGUMENT, "Incorrect API key")
    await office.slack.until(lambda: "I will keep trying" in said(thread.replies))
    office.model.batches.release()
    await office.settled()

    assert [row["size"] for row in rows_in(thread.files[0])] == list("123456")


async def test_a_dear_job_needs_an_admin(office, dana, admin, propose):
    office.configure(limits={"usd_per_user_day": 0.1})
    office.model.responder.row = lambda seen: [Call(RECORD, {"size": 1})]
    thread = await propose(300)
    await dana.clicks("Approve", on=thread.cards[0])
    assert "Only an admin" in said(dana.whispers)
    await admin.clicks("Approve", on=thread.cards[0])
    assert len(rows_in(thread.files[0])) == 300


async def test_a_file_from_another_thread_or_a_bad_one_is_refused(dana, grok, propose):
    await dana.says("here it is", files=firms(6))
    thread = await propose(0)
    assert "no file of that name was shared in this thread" in grok.chat[-1].results[-1]
    await dana.says("@Grok please add it", to=thread, files={"firms.csv": b"id;name\n"})
    assert "no data rows" in grok.chat[-1].results[-1]
    assert not thread.cards
    assert not grok.rows


async def test_a_rows_private_action_is_audited_and_closes_the_web(office, dana, grok, propose):
    @action(read_only=True)
    def seats(firm: int) -> str:
        """Count a customer's seats."""
        return str(firm * 10)

    def row(seen):
        if (last := seen.history[-1]).role == "tool":
            return [Call(RECORD, {"size": int(last.text)})]
        return [Call("seats", {"firm": number_of(seen)})]

    grok.row = row
    office.install(seats)
    thread = await propose(4, actions=["seats"])
    await dana.clicks("Approve", on=thread.cards[0])
    assert [row["size"] for row in rows_in(thread.files[0])] == ["10", "20", "30", "40"]
    audited = Audit(office.bot.services.db).entries({"action": "seats", "user_id": dana.id})
    assert [entry.outcome async for entry in audited] == ["done"] * 4

    grok.rows.clear()
    await propose(0, to=thread, tools=["web_search"])
    assert "this thread holds internal data" in grok.chat[-1].results[-1]
    await propose(0, to=thread, actions=["send_team_message"])
    assert "has effects" in grok.chat[-1].results[-1]
    assert not grok.rows


@pytest.mark.parametrize("name", ["firms.csv", "firms.xlsx"])
async def test_secrets_are_masked_for_the_model_and_the_file_comes_back_whole(
    office, dana, grok, name
):
    secret = office.environment["XAI_API_KEY"]
    grid = [["id", f"key {secret}"], *([f"0{number}", secret] for number in range(6))]
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for line in grid:
        book.active.append(line)
    book.save(saved)
    files = {"firms.xlsx": saved.getvalue(), "firms.csv": "\n".join(map(";".join, grid)).encode()}
    grok.job, sent, answer = JOB | {"file": name, "task": f"Use {secret}"}, [], grok.row
    grok.row = lambda seen: sent.append(said(seen.history)) or answer(seen)

    thread = await dana.says("@Grok please add the size", files={name: files[name]})
    assert "Header: id | key [redacted]" in thread.cards[0].text
    await dana.clicks("Approve", on=thread.cards[0])

    assert len(sent) == 6
    assert all("Use [redacted]" in text and secret not in text for text in sent)
    content = thread.files[0].content
    if name.endswith("xlsx"):
        returned = openpyxl.load_workbook(io.BytesIO(content)).active.values
    else:
        returned = csv.reader(content.decode().splitlines(), delimiter=";")
    assert [list(line[:2]) for line in returned] == grid


@pytest.mark.parametrize("loss", ["deactivated", "switched off"])
async def test_a_job_ends_at_its_next_slice_once_its_right_is_lost(
    office, dana, grok, propose, loss
):
    office.configure(batch={"live_rows": 3, "poll_seconds": 0.02, "slice_rows": 2})
    thread = await propose(8)
    office.model.batches.hold(lambda seen: number_of(seen) == 5)
    await dana.clicks("Approve", on=thread.cards[0], wait=False)
    await office.slack.until(lambda: "4 of 8 rows done" in said(thread.replies))
    dana.user.deleted = loss == "deactivated"
    office.configure(actions={"enrich_table": {"enabled": loss != "switched off"}})
    office.model.batches.release()
    await office.settled()
    assert sorted(grok.rows) == [1, 2, 3, 4, 5]
    assert loss in thread.last.text
    assert len(rows_in(thread.files[0])) == 8


async def test_forgetting_ends_a_running_job_with_no_file(office, dana, held):
    thread, progress = await held()
    await office.slack.command(dana.user, dana.home, "forget me")
    await office.slack.until(lambda: dana.whispers)
    await dana.clicks("Erase", on=dana.whispers[-1])
    db = office.bot.services.db
    assert await db.run(lambda: db.rows("select job from job_rows")) == []
    assert not (thread.files or progress.buttons or office.model.batches.pending)


async def test_a_refused_upload_says_how_to_get_the_file(office, dana, propose):
    thread = await propose()
    office.slack.fail("files.getUploadURLExternal", "file_uploads_disabled", times=None)
    await dana.clicks("Approve", on=thread.cards[0])
    assert not thread.files
    assert "files are switched off" in said(thread.replies)
    assert "grokdesk batch status" in said(thread.replies)


async def test_the_demo_story_ends_with_its_table(office, dana):
    office.model.responder = ScriptedModel(STORIES)
    thread = None
    for ask in table.STORY.asks:
        thread = await dana.says(f"@Grok {ask.text}", to=thread, files=ask.files)
    (card,) = thread.cards
    await dana.clicks("Approve", on=card)
    assert thread.answers == [table.ANSWER]
    assert "007,Acme,https://example.com/invented/007," in thread.files[0].content.decode()
    assert thread.files[0].content.count(b" (invented),") == 5


@pytest.mark.slow
async def test_five_thousand_rows_come_back_and_the_chat_sees_five(admin, grok):
    thread = await admin.says("@Grok please add the size", files=firms(5000))
    seen = grok.chat[0].text
    assert "firms.csv has 5,000 rows" in seen
    assert "Zoë 5" in seen
    assert "Zoë 6" not in seen

    await admin.clicks("Approve", on=thread.cards[0])
    rows = [(row["id"], row["size"]) for row in rows_in(thread.files[0])]
    assert rows == [(f"{number:05}", str(number)) for number in range(1, 5001)]
    assert sorted(grok.rows) == list(range(1, 5001))


async def test_a_doubt_stops_a_job_until_the_rows_and_encoding_are_named(dana, grok, propose):
    table = "id;name\n1;Zoë\n2;Ana\nTotal;two\n".encode("cp1252")
    thread = await dana.says("@Grok please add the size", files={"firms.csv": table})
    assert "name its encoding" in grok.chat[-1].results[-1]
    await propose(0, to=thread, encoding="cp1252")
    assert "Line 4 (Total | two) may be a total" in grok.chat[-1].results[-1]
    assert not grok.rows

    await propose(0, to=thread, encoding="cp1252", header_row=1, last_row=3)
    assert "null" not in thread.cards[0].text
    await dana.clicks("Approve", on=thread.cards[0])
    assert thread.files[0].content.decode("cp1252") == (
        "id;name;size;error\n1;Zoë;1;\n2;Ana;2;\nTotal;two\n"
    )


@pytest.mark.parametrize("joins", ["before", "during the sample", "during the job"])
async def test_a_guest_sees_nothing_that_rows_fetch(office, dana, grok, propose, joins):
    guest, fetched = office.slack.add_user("gus", guest=True), []

    @action(read_only=True)
    def seats(firm: int) -> str:
        """Count a customer's seats."""
        fetched.append(firm)
        if (joins, firm) in [("during the sample", 3), ("during the job", 4)]:
            dana.home.members.add(guest.id)
        return "98765"

    def row(seen):
        if (last := seen.history[-1]).role == "tool":
            return [Call(RECORD, {"size": int(last.text)})]
        return [Call("seats", {"firm": number_of(seen)})]

    grok.row = row
    office.install(seats)
    if joins == "before":
        dana.home.members.add(guest.id)
    thread = await propose(4, actions=["seats"])
    if joins == "during the job":
        await dana.clicks("Approve", on=thread.cards[0])
        assert "a guest can read this channel" in said(thread.replies)
    else:
        assert "direct message" in grok.chat[-1].results[-1]
        assert "98765" not in said(thread.replies)
    assert bool(fetched) == (joins != "before")
    assert not thread.files


@pytest.mark.parametrize("looks_up", [[], ["seats"]])
async def test_an_action_that_internal_data_would_put_on_a_card_is_refused_before_any_sample(
    office, grok, propose, looks_up
):
    @action(read_only=True)
    def seats() -> str:
        """Count a customer's seats."""
        return "7"

    @action(read_only=True, private=not looks_up)
    def topic(channel: Destination) -> str:
        """Give a channel's topic."""
        return "Sales"

    office.install(seats)
    office.install(topic)
    thread = await propose(actions=["topic", *looks_up])
    assert "topic takes a channel or a person" in grok.chat[-1].results[-1]
    assert (grok.rows, thread.cards) == ([], [])


async def test_a_job_that_reads_channels_cannot_also_search(office, grok, propose):
    office.enable("read_channel")
    thread = await propose(actions=["read_channel"], tools=["web_search"])
    assert "both hold internal data and reach outside" in grok.chat[-1].results[-1]
    assert (grok.rows, thread.cards) == ([], [])


async def test_rows_get_a_named_tool_that_a_question_would_have_to_find(office, grok, propose):
    def row(seen):
        if seen.history[-1].role == "tool":
            return [Call(RECORD, {"size": 1})]
        assert "crm_get_contact" in seen.functions
        return [Call("crm_get_contact", {"id": "7"})]

    grok.row = row
    async with serving_vendor() as vendor:
        office.configure(**vendor.manifest(("crm",)))
        await propose(1, actions=["crm_get_contact"])
    assert "crm_get_contact" not in grok.chat[0].functions
    assert vendor.calls == ["get_contact"]
