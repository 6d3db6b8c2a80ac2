import asyncio
import csv
import json
import random
import time
from collections import Counter
from dataclasses import replace

import pytest
from grpc import StatusCode

from grokdesk import action
from grokdesk.agent.model import ModelRequests
from grokdesk.budget.estimates import Prices
from grokdesk.budget.meters import Budget
from grokdesk.config import manifest_model
from grokdesk.db.location import open_database
from grokdesk.features.table_jobs.jobs import Jobs
from grokdesk.features.table_jobs.spec import OPERATOR, Column, JobError, Spec
from grokdesk.features.table_jobs.store import RowStore
from grokdesk.features.table_jobs.tables import TABLES
from grokdesk.grok.client import Grok
from grokdesk.privacy.audit import Audit
from grokdesk.privacy.erasure import Eraser, Scope
from grokdesk.privacy.retention import expire
from grokdesk.records import Person, Request, ThreadRef, to_ticks
from grokdesk.runtime.events import Events
from grokdesk.testing.xai import Call, Fail, Say, Search, XaiStandIn
from tests.stored import everything_in

SPEC = Spec("Double the code.", (Column("double", "integer"),))
ROW_TICKS = to_ticks(0.001)
ADMIN = OPERATOR.person


def code_in(seen):
    return int(json.loads(next(m.text for m in seen.messages if m.role == "user"))["code"])


def doubled(seen):
    return [Call("record_row", {"double": 2 * code_in(seen)})]


class Shop:
    """The engine, with a real database and the real SDK, and no Slack."""

    def __init__(self, folder, db, xai, grok):
        self.folder, self.db, self.xai, self.grok = folder, db, xai, grok
        self.jobs = self.jobs_on(db, grok, grok.batches)
        self.actions, self.ran = {}, []
        xai.responder = doubled
        self.configure()

    @property
    def current(self):  # as a ManifestFile has
        return self.manifest

    def jobs_on(self, db, model, batches):
        budget = Budget(db, Prices(), self)
        requests = ModelRequests(db, model, Events())
        return Jobs(db, lambda: self.manifest, budget, requests, batches, redact=str, actions=self)

    def configure(self, batch=None, **sections):
        quick = {"live_rows": 5, "pause_seconds": 0, "poll_seconds": 0.01} | (batch or {})
        self.manifest = manifest_model().model_validate({"batch": quick, **sections})

    def find(self, name):
        return self.actions.get(name)

    async def run(self, key, owner, call):
        self.ran.append(call.name)
        return "It is 7."

    def table(self, rows):
        path = self.folder / "in.csv"
        path.write_text("code,name\n" + "".join(f"{n:04},Zoë {n}\n" for n in range(rows)))
        return path

    async def start(self, rows, spec=SPEC):
        await self.jobs.draft("j", OPERATOR, self.table(rows), spec)
        await self.jobs.start("j", ADMIN)

    async def finish(self, rows, spec=SPEC):
        await self.start(rows, spec)
        return await self.jobs.run("j")

    async def hold_from(self, first, rows):
        self.xai.batches.hold(lambda seen: code_in(seen) >= first)
        await self.start(rows)
        running = asyncio.create_task(self.jobs.run("j"))
        while not self.xai.batches.pending:
            await self.jobs.status("j")
        return running

    async def result(self):
        await self.jobs.write_result("j", self.folder / "out.csv")
        text = (self.folder / "out.csv").read_text("utf-8-sig")
        return list(csv.DictReader(text.splitlines()))

    async def sql(self, query):
        return await self.db.run(lambda: self.db.rows(query))

    def asked(self):
        return Counter(map(code_in, [*self.xai.requests, *self.xai.batches.requests]))


@pytest.fixture
async def shop(tmp_path, grokdesk_database):
    async with (
        XaiStandIn() as xai,
        Grok(xai.api_key, xai.host, insecure=True) as grok,
        open_database(grokdesk_database) as db,
    ):
        yield Shop(tmp_path, db, xai, grok)
    assert not xai.problems


def whole(rows):
    return [
        {"code": f"{n:04}", "name": f"Zoë {n}", "double": str(2 * n), "error": ""}
        for n in range(rows)
    ]


async def test_samples_are_reused_and_reversed_results_join_by_id_with_two_runners(shop):
    shop.xai.batches.page_size = 7
    for _ in range(2):
        await shop.jobs.draft("j", OPERATOR, shop.table(30), SPEC)
        preview = await shop.jobs.sample("j")
    assert list(preview.rows) == whole(3)
    assert preview.ticks == 30 * ROW_TICKS
    (shop.folder / "in.csv").unlink()
    await shop.jobs.start("j", ADMIN)
    first, second = await asyncio.gather(shop.jobs.run("j"), shop.jobs.run("j"))

    assert first == second
    assert (first.state, first.done, first.ticks) == ("done", 30, 30 * ROW_TICKS)
    assert await shop.result() == whole(30)
    assert shop.asked() == Counter(range(30))
    assert {seen.tool_choice for seen in shop.xai.batches.requests} == {"required"}
    totals = {row["scope"]: row["ticks"] for row in await shop.sql("select * from totals")}
    assert totals == {"job": first.ticks, "month": first.ticks}
    audit = [(e.outcome, e.ticks) async for e in Audit(shop.db).entries({"kind": "job"})]
    assert audit == [("started", None), ("done", first.ticks)]


@pytest.mark.parametrize("rows", [5, 6], ids=["live", "batch"])
async def test_only_rows_without_values_go_again_and_a_failed_one_says_why(shop, rows):
    def respond(seen):
        forced = seen.tool_choice == "record_row"
        return {
            1: None if forced else [Say("Two.")],
            2: [Call("record_row", {"double": "many"})],
            3: [Fail(StatusCode.UNAVAILABLE)],
        }.get(code_in(seen)) or doubled(seen)

    shop.xai.responder = respond
    job = await shop.finish(rows)
    result = await shop.result()
    assert (job.state, job.done, job.failed) == ("done", rows - 2, 2)
    assert result[2]["error"] == "double was not a valid integer."
    assert result[3]["error"]
    assert [shop.asked()[n] for n in range(5)] == [1, 2, 3, 3, 1]

    shop.xai.responder = doubled
    await shop.jobs.resume("j", ADMIN)
    assert (await shop.jobs.run("j")).failed == 0
    assert await shop.result() == whole(rows)
    assert [shop.asked()[n] for n in range(5)] == [1, 2, 4, 4, 1]


async def test_a_researched_value_has_a_source_or_is_not_found(shop):
    given = [("A", "http://www.a.test/p/"), ("B", "https://b.test"), (None, None), ("D", None)]

    def respond(seen):
        values = dict(zip(("boss", "boss source"), given[code_in(seen)], strict=True))
        return [Search("q"), Say(".", sources=["https://a.test/p"]), Call("record_row", values)]

    shop.configure(tools={"web_search": {"enabled": True}})
    shop.xai.responder = respond
    await shop.finish(4, Spec("Find the boss.", (Column("boss"),), ("web_search",)))
    assert [(r["boss"], r["boss source"], r["error"]) for r in await shop.result()] == [
        ("A", "https://a.test/p", ""),
        ("B", "https://b.test (not among the pages cited)", ""),
        ("not found", "", ""),
        ("", "", "boss source was not a valid url."),
    ]
    used = [entry.action async for entry in Audit(shop.db).entries({"kind": "tool"})]
    assert used == ["web_search"] * shop.asked().total()


async def test_a_remote_servers_secret_is_not_stored_and_its_rows_are_not_resent(shop):
    crm = {"server_url": "https://crm.test", "allowed_tools": ["find"], "authorization": "hush-42"}
    shop.configure(tools={"mcp": {"crm": crm | {"enabled": True}}})
    shop.xai.responder = lambda _: [Fail(StatusCode.UNAVAILABLE)]
    job = await shop.finish(6, replace(SPEC, tools=("mcp.crm",)))
    assert (job.state, job.failed, shop.asked()) == ("failed", 6, Counter(range(6)))
    assert shop.xai.batches.requests[0].proto.SerializeToString().count(b"hush-42") == 1
    assert not any(b"hush-42" in path.read_bytes() for path in shop.folder.glob("db*"))


async def test_the_limit_holds_and_the_job_goes_on_once_it_is_raised(shop):
    shop.configure(limits={"usd_per_job": 0.02, "usd_per_day": 0})
    job = await shop.finish(30)
    assert (job.state, job.done) == ("stopped", 19)
    assert job.reason == "More rows would pass the limit for one job, $0.02."
    assert (await shop.result())[-1]["error"] == "Not finished when the job ended."
    shop.configure()
    await shop.jobs.resume("j", ADMIN)
    await shop.jobs.run("j")
    assert await shop.result() == whole(30)
    assert shop.asked() == Counter(range(30))


async def test_cancel_returns_what_was_finished_late_successes_included(shop):
    shop.xai.batches.late_successes = 2
    running = await shop.hold_from(6, rows=12)
    await shop.jobs.cancel("j")
    job = await running
    assert (job.state, job.done, job.ticks) == ("cancelled", 8, 8 * ROW_TICKS)
    assert (await shop.result())[:8] == whole(8)


async def test_xais_own_cancellation_is_told_and_gives_no_file(shop):
    running = await shop.hold_from(0, rows=6)
    shop.xai.batches.cancel_by_xai("This model takes no batches.")
    job = await running
    assert (job.state, job.ticks) == ("failed", 0)
    with pytest.raises(JobError, match="This model takes no batches"):
        await shop.result()


async def test_a_refusal_that_any_row_would_meet_ends_the_job_at_once(shop):
    shop.configure({"model": "grok-4.7"})
    job = await shop.finish(9)
    assert (job.state, job.failed, len(shop.xai.batches.all)) == ("failed", 0, 1)
    assert "batch" in job.reason

    shop.xai.responder = lambda _: [Fail(StatusCode.PERMISSION_DENIED, "No credits.")]
    await shop.jobs.draft("k", OPERATOR, shop.table(9), SPEC)
    with pytest.raises(JobError):
        await shop.jobs.sample("k")
    assert (await shop.jobs.status("k")).ticks == 0


@pytest.mark.slow
async def test_a_hung_request_fails_at_its_deadline_and_spares_the_rest(shop):
    shop.configure({"deadline_hours": 0.5 / 3600})
    job = await (await shop.hold_from(5, rows=6))
    assert (job.done, job.failed) == (5, 1)
    assert "did not answer in time" in (await shop.result())[5]["error"]


async def test_rows_run_only_the_read_only_actions_of_their_spec(shop):
    @action(read_only=True, private=True)
    def look_up() -> str:
        """Look a code up."""

    @action
    def send() -> str:
        """Send something."""

    shop.actions = {"look_up": look_up, "send": send}
    on = {"enabled": True, "approval": "none"}
    shop.configure(actions={"look_up": on, "send": on}, tools={"web_search": on})
    for changes, why in [
        ({"actions": ("send",)}, "has effects"),
        ({"actions": ("look_up",), "tools": ("web_search",)}, "internal data"),
        ({"tools": ("x_search",)}, "switched off"),
    ]:
        with pytest.raises(JobError, match=why):
            await shop.start(6, replace(SPEC, **changes))

    shop.xai.responder = lambda s: doubled(s) if s.results else [Call("look_up"), Call("send")]
    await shop.finish(6, replace(SPEC, actions=("look_up",)))
    assert await shop.result() == whole(6)
    assert shop.ran == ["look_up"] * 6
    assert shop.xai.batches.requests[-1].results == ["It is 7.", "send is not open to this job."]


async def test_a_job_is_refused_with_the_reason(shop):
    for model, why in [
        ({"store": False}, "store is false"),
        ({"api": "chat_completions"}, "5 rows"),
    ]:
        shop.configure(model=model)
        with pytest.raises(JobError, match=why):
            await shop.start(6)
    shop.configure(limits={"usd_per_user_day": 0.01})
    dana = Person("U1", "Dana")
    await shop.jobs.draft("j", replace(OPERATOR, person=dana), shop.table(6), SPEC)
    for person, why in [(dana, "needs an admin"), (Person("U2", "Lee"), "Only the person")]:
        with pytest.raises(JobError, match=why):
            await shop.jobs.start("j", person)
    with pytest.raises(JobError, match="not been approved"):
        await shop.jobs.run("j")
    assert not shop.asked()


async def test_forget_and_retention_erase_a_job_and_its_cost_is_still_settled(shop):
    running = await shop.hold_from(5, rows=8)
    assert not await expire(shop.db, TABLES[0], time.time())
    await Eraser(shop.db).erase(Request("f", "U9", ThreadRef("")), Scope(ADMIN.id), by_admin=True)
    job = await running
    assert (job.state, job.ticks, shop.xai.batches.pending) == ("cancelled", 5 * ROW_TICKS, 0)
    await shop.jobs.draft("k", OPERATOR, shop.table(2), SPEC)
    assert await expire(shop.db, TABLES[0], time.time()) == 1
    await shop.db.scrub()
    kept = everything_in(shop.db.url)
    assert "Zoë".encode() not in kept
    assert SPEC.task.encode() not in kept


@pytest.mark.parametrize("is_forgotten", [True, False])
async def test_a_large_job_is_erased_in_steps_and_is_unreadable_from_the_first(shop, is_forgotten):
    await shop.jobs.draft("j", OPERATOR, shop.table(4500), SPEC)
    eraser = Eraser(shop.db)
    if is_forgotten:
        await eraser.start(Request("f", "U9", ThreadRef("")), Scope(ADMIN.id), by_admin=True)
    else:
        await shop.db.run(lambda: TABLES[0].expire(shop.db, time.time()))
    assert await shop.sql("select count(*) as n from job_rows") == [{"n": 3500}]
    assert await RowStore(shop.db).page("j", 0, 5) == []

    await (eraser.resume() if is_forgotten else expire(shop.db, TABLES[0], time.time()))
    assert await shop.sql("select erased from jobs") == [{"erased": 1}]
    assert not await shop.sql("select 1 from job_rows union select 1 from job_pieces")


class Killed(Exception):
    pass


class Mortal:
    """A process that dies after one of its steps, and takes no step afterwards."""

    def __init__(self, shop, db, moments):
        self.moments = moments
        db.run, db.read = self._fragile(db.run), self._fragile(db.read)
        for name in ("create", "find", "add", "status", "results", "cancel"):
            setattr(self, name, self._fragile(getattr(shop.grok.batches, name)))
        self.ask = self._fragile(shop.grok.ask)

    def _fragile(self, step):
        async def take(*arguments, **options):
            self._live_on()
            result = await step(*arguments, **options)
            self.moments -= 1
            self._live_on()
            return result

        return take

    def _live_on(self):
        if self.moments < 0:
            raise Killed


async def survive(shop, lives, rows):
    """Take a job to its end through deaths at these moments. Returns how many there were."""
    shop.xai.responder = lambda s: (
        [Say("Hm.")] if (code_in(s), len(s.messages)) == (4, 2) else doubled(s)
    )
    shop.xai.batches.page_size = 3
    deaths = 0
    for moments in [*lives, float("inf")]:
        shop.configure({"slice_rows": 4}, model={"max_tokens": 100 + deaths})
        async with open_database(shop.db.url) as db:
            process = Mortal(shop, db, moments)
            jobs = shop.jobs_on(db, process, process)
            try:
                await jobs.draft("j", OPERATOR, shop.table(rows), SPEC)
                await jobs.sample("j")
                await jobs.start("j", ADMIN)
                job = await jobs.run("j")
                break
            except Killed:
                deaths += 1
        await shop.sql("delete from claims returning key")  # its lease runs out

    assert job.state == "done"
    assert not shop.asked() - Counter([*range(rows), 4])
    for number, (row, right) in enumerate(zip(await shop.result(), whole(rows), strict=True)):
        was_live = number < 3 and row["error"].startswith("It was interrupted")
        assert row == (right | {"double": "", "error": row["error"]} if was_live else right)
    spend = await shop.sql("select basis, ticks from spend")
    assert "reserved" not in {row["basis"] for row in spend}
    assert sum(row["ticks"] for row in spend) == job.ticks >= shop.asked().total() * ROW_TICKS
    assert job.failed or job.ticks == (rows + 1) * ROW_TICKS
    return deaths


@pytest.mark.parametrize("seed", range(4))
async def test_repeated_deaths_pay_for_no_row_twice_and_lose_or_move_none(shop, seed):
    lives = random.Random(seed).choices(range(5, 45), k=12)
    assert await survive(shop, lives, rows=9) > 2


@pytest.mark.slow
@pytest.mark.timeout(300)
async def test_a_death_at_any_one_step_pays_for_no_row_twice(tmp_path):
    async with XaiStandIn() as xai, Grok(xai.api_key, xai.host, insecure=True) as grok:
        moment, died = 0, True
        while died:
            (folder := tmp_path / str(moment)).mkdir()
            xai.requests.clear()
            xai.batches.requests.clear()
            async with open_database(str(folder / "db")) as db:
                died = await survive(Shop(folder, db, xai, grok), [moment], rows=6)
            moment += 1
    assert moment > 100
    assert not xai.problems


async def test_a_job_with_a_private_server_takes_no_outbound_action(shop):
    @action(read_only=True, private=False, outbound=True)
    def weather() -> str:
        """Ask an outside service."""

    shop.actions = {"weather": weather}
    on = {"enabled": True}
    wiki = on | {"server_url": "https://wiki.example", "allowed_tools": ["find"], "private": True}
    shop.configure(actions={"weather": on}, tools={"mcp": {"wiki": wiki}})
    alone = replace(SPEC, tools=("mcp.wiki",))
    with pytest.raises(JobError, match="internal data and reach outside"):
        await shop.start(2, replace(alone, actions=("weather",)))
    assert shop.xai.requests == []
    assert (await shop.finish(2, alone)).state == "done"


async def test_a_private_server_is_open_to_a_job_that_leaves_out_the_enabled_web_search(shop):
    on = {"enabled": True}
    wiki = on | {"server_url": "https://wiki.example", "allowed_tools": ["find"], "private": True}
    shop.configure(tools={"web_search": on, "mcp": {"wiki": wiki, "crm": wiki}})
    for other in ("web_search", "mcp.crm"):
        with pytest.raises(JobError, match="internal data and reach outside"):
            await shop.start(2, replace(SPEC, tools=("mcp.wiki", other)))
    alone = replace(SPEC, tools=("mcp.wiki",))
    with pytest.raises(JobError, match="holds internal data"):
        await shop.jobs.draft("j", replace(OPERATOR, private=True), shop.table(2), alone)
    assert shop.xai.requests == []

    assert (await shop.finish(2, alone)).done == 2
    assert [set(seen.tools) for seen in shop.xai.requests] == [{"mcp"}] * 2


@pytest.mark.parametrize("rows", [2, 7], ids=["live", "batched"])
async def test_a_rows_search_is_audited_once_and_without_its_query(shop, rows):
    shop.configure(tools={"web_search": {"enabled": True}})
    shop.xai.responder = lambda seen: [Search("Zoë"), Call("record_row", {"double": None})]
    assert (await shop.finish(rows, replace(SPEC, tools=("web_search",)))).done == rows
    audited = await shop.sql("select action, arguments from audit where kind = 'tool'")
    assert audited == [{"action": "web_search", "arguments": None}] * rows
