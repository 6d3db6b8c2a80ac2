import asyncio
import csv
import io
import json
import random
import sqlite3
import time
from contextlib import closing

import psycopg
import pytest
from click.testing import CliRunner
from grpc import StatusCode

from grokdesk import action
from grokdesk.cells import as_text
from grokdesk.cli import main
from grokdesk.db.location import open_database
from grokdesk.privacy.audit import Audit
from grokdesk.privacy.erasure import Eraser, Scope, delete_pending_responses
from grokdesk.privacy.retention import apply_retention
from grokdesk.records import Request, ThreadRef
from grokdesk.testing.xai import Fail, Gate, Say, Search
from tests.stored import everything_in

SECRET = "zebracorn"
REFUSALS = sqlite3.IntegrityError, psycopg.IntegrityError


@pytest.fixture
def cli(office, monkeypatch):
    monkeypatch.chdir(office.folder)

    async def invoke(*arguments, xai=False, typed=None):
        env = {"GROKDESK_DATABASE": office.database, **office.model.environment}
        env |= {} if xai else {"XAI_API_KEY": None}
        return await asyncio.to_thread(CliRunner().invoke, main, arguments, input=typed, env=env)

    return invoke


async def audited(office, **equal):
    return [entry async for entry in Audit(office.bot.services.db).entries(equal)]


async def sql(office, statement, *values):
    db = office.bot.services.db
    return await db.run(lambda: db.column(statement, *values))


def on_disk(database):
    return everything_in(database).decode("latin-1")


def link(thread):
    return f"https://acme.slack.com/archives/{thread.conversation.id}/p{thread.ts.replace('.', '')}"


async def forgets(person, target):
    question = await person.runs(f"/grok forget {target}")
    await person.clicks("Erase", on=question)
    return question.text


async def reports(model, person, to=None):
    model.will_call("create_report", title="Notes", content=SECRET)
    model.will_say(f"Saved {SECRET}.")
    return await person.says(f"@Grok write up {SECRET}", to)


async def proposes(model, person, message="hello"):
    model.will_call("send_team_message", channel="#general", message=message)
    return await person.says("@Grok tell them")


@pytest.mark.needs("server_tools")
async def test_calls_are_audited_however_they_end_and_rows_cannot_change(office, model, dana, cli):
    for button in ("Approve", "Deny"):
        thread = await proposes(model, dana)
        model.will_say("Noted.")
        await dana.clicks(button, on=thread.cards[0])
    await dana.says("stop", await proposes(model, dana))
    model.will_call("=cmd()")
    model.will(Search("scores"), Fail(StatusCode.PERMISSION_DENIED))
    await dana.says("@Grok scores?")

    rows = [json.loads(line) for line in (await cli("audit")).stdout.splitlines()]
    assert [(row["action"], row["outcome"], row["approver"]) for row in rows] == [
        ("send_team_message", "done", dana.id),
        ("send_team_message", "denied", dana.id),
        ("send_team_message", "withdrawn", ""),
        ("=cmd()", "failed", ""),
        ("web_search", "called", ""),
    ]
    assert (rows[0]["user"], rows[0]["channel"]) == (dana.id, office.general.id)
    assert json.loads(rows[0]["arguments"])["message"] == "hello"
    assert rows[0]["usd"] > 0
    table = await cli("audit", "--format=csv", "--outcome=failed", "--since=2020-01-01")
    assert [row["action"] for row in csv.DictReader(io.StringIO(table.stdout))] == ["'=cmd()"]
    assert (await cli("audit", "--until=2020-01-01")).output == ""
    for change in ("user_id = 'U1'", "arguments = '{}'", "arguments = null, outcome = 'done'"):
        with pytest.raises(REFUSALS, match="append-only"):
            await sql(office, f"update audit set {change}")
    with pytest.raises(REFUSALS, match="append-only"):
        await sql(office, "delete from audit")


async def test_manifest_changes_are_audited_as_written_even_if_made_while_down(office, admin):
    await admin.runs("/grok disable create_report")
    await office.stop()
    office.variables["MOTTO"] = SECRET
    edited = json.loads(office.manifest_path.read_text()) | {"admins": ["${MOTTO}"]}
    office.manifest_path.write_text(json.dumps(edited))
    await office.start()

    async with asyncio.timeout(10):
        while len(await audited(office, kind="manifest")) < 2:  # a background task notes it
            pass
    switched, by_hand = await audited(office, kind="manifest")
    assert (switched.user_id, by_hand.user_id) == (admin.id, "file")
    assert json.loads(switched.arguments) == {
        "actions.create_report.enabled": {"old": True, "new": False}
    }
    assert json.loads(by_hand.arguments) == {"admins": {"old": []}, "admins.0": {"new": "${MOTTO}"}}


async def test_a_member_erases_their_own_part_and_an_admin_the_rest(
    office, model, dana, lee, admin
):
    thread = await reports(model, dana)
    model.will_say("Quite.")
    await lee.says("@Grok okapis are shy", thread)
    reply = f"<{link(thread)[:-3]}999?thread_ts={thread.ts}&amp;cid=C1>"
    await dana.runs(f"/grok forget {reply}")
    assert SECRET in on_disk(office.database)

    assert "Erased here and at xAI. Messages and files in Slack" in await forgets(dana, reply)
    assert SECRET not in on_disk(office.database)
    assert model.stored == set()
    assert [(e.kind, e.arguments is None) for e in await audited(office)] == [
        ("action", True),
        ("forget", False),
    ]
    model.will_say("They are.")
    await lee.says("@Grok really?", thread)
    assert "okapis" in str(model.requests[-1].history)
    assert SECRET not in str(model.requests[-1].history)

    await forgets(admin, link(thread))
    assert "okapis" not in on_disk(office.database)


@pytest.mark.sqlite
async def test_a_large_file_is_cleared_at_once_and_without_a_rewrite(office, model, dana):
    await reports(model, dana)
    await sql(office, "insert into job_pieces values ('other', 0, zeroblob(20000000))")
    rewrites = await sql(office, "pragma schema_version")
    assert "traces" not in await forgets(dana, "me")
    assert SECRET not in on_disk(office.database)
    assert await sql(office, "pragma schema_version") == rewrites


@pytest.mark.sqlite
async def test_a_reader_postpones_the_scrub_and_the_reply_says_so(office, model, dana):
    await reports(model, dana)
    with closing(sqlite3.connect(office.folder / "grokdesk.db")) as reader:
        reader.execute("begin")
        reader.execute("select count(*) from items").fetchall()
        assert "traces" in await forgets(dana, "me")
    await apply_retention(office.bot.services.db, office.bot.services.manifest_file.current)
    assert SECRET not in on_disk(office.database)


async def test_rights_are_checked_again_at_the_click(office, model, dana, lee):
    thread = await reports(model, dana)
    office.configure(admins=[lee.id])
    question = await lee.runs(f"/grok forget {link(thread)}")
    office.configure(admins=[])
    await lee.clicks("Erase", on=question)
    assert "Nothing was erased" in question.text
    assert await sql(office, "select count(*) from reports") == [1]
    assert "not a link to a message" in (await lee.runs("/grok forget https://example.com")).text


@pytest.mark.needs("server_tools")
async def test_forgetting_stops_work_and_what_was_under_way_writes_nothing_back(
    office, slack, model, dana
):
    began, go_on, gate = asyncio.Event(), asyncio.Event(), Gate()

    @action(erasable=True)
    async def slow(text: str) -> str:
        """Take a while."""
        began.set()
        await go_on.wait()
        return text

    office.install(slow, approval="none")
    carded = await proposes(model, dana, SECRET)
    question = await dana.runs("/grok forget me")
    model.will_call("slow", text=SECRET)
    await dana.says(f"@Grok do {SECRET}", wait=False)
    await began.wait()
    model.will(Search(SECRET), Say("So far"), gate)
    await dana.says(f"@Grok find {SECRET}", wait=False)
    await gate.reached()

    await dana.clicks("Erase", on=question, wait=False)
    await gate.cancelled()
    await slack.until(lambda: "still under way" in question.text)
    go_on.set()
    await office.settled()
    assert carded.cards == []
    assert SECRET not in on_disk(office.database)
    assert {e.action for e in await audited(office)} >= {"slow", "web_search"}
    assert await sql(office, "select id from responses where condemned = 0") == []


@pytest.mark.needs("chains")
async def test_the_command_asks_first_and_leaves_to_the_bot_what_xai_has_not_taken(
    office, model, dana, lee, cli
):
    await reports(model, dana)
    for arguments in ((), ("--user=",), ("--user=dana",), ("--thread=general",)):
        assert (await cli("forget", "--yes", *arguments)).exit_code == 2
    assert (await cli("forget", "--user", dana.id, typed="n\n")).exit_code == 1
    assert SECRET in on_disk(office.database)

    assert "not yet deleted at xAI: 2" in (await cli("forget", "--user", dana.id, "--yes")).output
    assert SECRET not in on_disk(office.database)
    services, key, model.api_key = office.bot.services, model.api_key, "rotated"
    await delete_pending_responses(services.db, services.model)
    assert len(model.stored) == 2
    model.api_key, model.problems = key, []
    await delete_pending_responses(services.db, services.model)
    assert model.stored == set()

    thread = await reports(model, lee)
    result = await cli("forget", "--thread", link(thread), "--yes", xai=True)
    assert "Erased here and at xAI." in result.output
    assert model.stored == set()


async def test_rows_that_moved_between_pages_leave_no_trace(tmp_path):
    chance = random.Random(1)
    async with open_database(str(tmp_path / "grokdesk.db")) as db:

        def fill():
            for key in range(3000):
                user = f"U{chance.randrange(6)}"
                body = f"<{user} said>" * chance.randrange(1, 60)
                where = {"key": key, "place": "C1:1", "turn": key, "request": key}
                db.insert("items", **where, author=user, role="user", body=body)

        await db.run(fill)
        for user in (f"U{number}" for number in range(6)):
            await Eraser(db).erase(Request(user, user, ThreadRef("")), Scope(user), by_admin=True)
            assert await db.scrub()
            assert on_disk(db.url).count(f"<{user} said>") == 0


@pytest.mark.needs("chains")
async def test_retention_takes_idle_threads_but_not_open_cards_reports_or_audit_rows(
    office, model, dana
):
    await reports(model, dana)
    waiting = await proposes(model, dana)
    long_ago = time.time() - 91 * 86_400
    await sql(office, "update threads set updated_at = ?", long_ago)
    for table in ("requests", "posts", "reports"):
        await sql(office, f"update {table} set created_at = ?", long_ago)
    model.will_say("Hello.")
    recent = await dana.says("@Grok hi")
    services = office.bot.services

    office.configure(retention_days=None)
    await apply_retention(services.db, services.manifest_file.current)
    assert len(await sql(office, "select place from threads")) == 3

    office.configure(retention_days=90)
    await apply_retention(services.db, services.manifest_file.current)
    await delete_pending_responses(services.db, services.model)
    kept = {f"{office.general.id}:{thread.ts}" for thread in (waiting, recent)}
    for table in ("threads", "items", "requests", "posts", "responses"):
        assert set(await sql(office, f"select place from {table}")) == kept
    assert len(model.stored) == 2
    assert [e.arguments for e in await audited(office, kind="action")] == [None]
    assert await sql(office, "select count(*) from reports") == [1]

    office.configure(report_retention_days=90)
    await apply_retention(services.db, services.manifest_file.current)
    assert await sql(office, "select count(*) from reports") == [0]


@pytest.mark.sqlite
async def test_a_bot_restored_from_a_live_backup_continues_the_thread(office, model, dana, cli):
    model.will_say("Noted.")
    thread = await dana.says(f"@Grok remember {SECRET}")
    assert (await cli("backup", "copy.db")).exit_code == 0
    assert (office.folder / "copy.db").stat().st_mode & 0o777 == 0o600
    assert list(office.folder.glob(".backup-*")) == []
    assert "already exists" in (await cli("backup", "copy.db")).output
    assert "live database" in (await cli("backup", "grokdesk.db")).output
    assert "Cannot write" in (await cli("backup", "nowhere/copy.db")).output

    office.variables["GROKDESK_DATABASE"] = str(office.folder / "copy.db")
    await office.restart()
    model.will_say("I do.")
    await dana.says("@Grok do you remember?", thread)
    assert SECRET in str(model.requests[-1].history)


def test_a_missing_database_is_named_and_not_created(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["audit"], env={"GROKDESK_DATABASE": "typo.db"})
    assert "There is no database at typo.db" in result.output
    assert list(tmp_path.iterdir()) == []


def test_cells_are_text_unless_they_are_plain_numbers():
    for formula in ("=1+1", "+A1", "-1+1", "@SUM(A1)", "\tx", " =1"):
        assert as_text(formula) == f"'{formula}"
    assert [as_text(value) for value in (-5, "-0.5", "a=b", None)] == ["-5", "-0.5", "a=b", ""]
