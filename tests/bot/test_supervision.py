"""Work that fails, or that this bot cannot do, never ends in silence."""

import asyncio

import aiohttp
import pytest

from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.privacy import retention
from grokdesk.records import Request, ThreadRef
from grokdesk.runtime import tasks as background
from tests.stored import query


class FromTheFuture(Request, kind="from_the_future"):
    pass


def failures(office):
    return query(
        office.database, "select action || ' ' || outcome from audit where kind = 'failure'"
    )


def pending(office):
    return query(office.database, "select key from requests where body is not null")


def fails_once(office, kind, error):
    handlers = office.bot.queue.handlers
    kind = Request.kinds[kind]
    usual = handlers[kind]

    async def fail(request):
        handlers[kind] = usual
        raise error

    handlers[kind] = fail


async def test_an_unknown_kind_waits_for_a_bot_that_knows_it_and_holds_up_nothing(
    office, model, dana
):
    model.will_say("One.")
    thread = await dana.says("@Grok first")
    place = ThreadRef(office.general.id, thread.ts)
    await office.bot.queue.submit(FromTheFuture("new:1", dana.id, place, turn="new:1"))
    model.will_say("Two.")
    await dana.says("@Grok second", to=thread)
    await office.restart()
    await office.settled()
    assert (thread.answers, pending(office)) == (["One.", "Two."], ["new:1"])

    handled = []

    async def handle(request):
        handled.append(request.key)

    office.bot.queue.handlers[FromTheFuture] = handle
    office.bot.queue.wake((await office.bot.queue.journal.pending())[0])  # as a start does
    await office.travel_to(office.now() + 60)
    assert (handled, pending(office)) == (["new:1"], [])


@pytest.mark.parametrize("error", [KeyError("ts"), asyncio.CancelledError(), ChatRefused("odd")])
async def test_a_failed_question_is_recorded_and_told_and_its_thread_goes_on(
    office, model, dana, error
):
    fails_once(office, "answer", error)
    thread = await dana.says("@Grok hello")
    (told,) = dana.dm.messages
    assert "could not finish" in told.text and thread.ts.replace(".", "") in told.text
    assert (failures(office), pending(office)) == ([f"answer {type(error).__name__}"], [])

    model.will_say("Hello.")
    assert (await dana.says("@Grok hello?", to=thread)).answers == ["Hello."]


async def test_a_failed_command_is_told_in_place_and_a_failed_home_tab_is_only_recorded(
    office, slack, dana
):
    fails_once(office, "command", ValueError("secret"))
    told = await dana.runs("usage")
    assert "could not finish" in told.text and "secret" not in told.text
    fails_once(office, "home", ValueError())
    await slack.open_home(dana.user)
    await office.settled()
    assert (sorted(failures(office)), dana.dm.messages) == (
        ["command ValueError", "home ValueError"],
        [],
    )


async def test_an_outage_inside_a_task_group_is_no_failure(office, model, dana):
    fails_once(office, "answer", ExceptionGroup("tasks", [ChatUnavailable()]))
    model.will_say("Hello.")
    assert (await dana.says("@Grok hello")).answers == ["Hello."]
    assert failures(office) == []


async def test_a_task_that_raises_is_restarted_and_shows_in_health_meanwhile(office, monkeypatch):
    async def get(path):
        async with aiohttp.request("GET", f"http://127.0.0.1:{office.bot.port}{path}") as response:
            return response.status, await response.text()

    is_broken, tries, usual = True, asyncio.Queue(), retention.apply_retention

    async def watched(*arguments):
        tries.put_nowait(None)
        if is_broken:
            raise ZeroDivisionError
        await usual(*arguments)

    await office.stop()
    monkeypatch.setattr(retention, "apply_retention", watched)
    for name in ("FIRST_RESTART_SECONDS", "MAX_RESTART_SECONDS", "RECOVERY_SECONDS"):
        monkeypatch.setattr(background, name, 0.05)
    office.variables = {"PORT": "0"}
    await office.start()
    for _ in range(2):
        await tries.get()
    assert await get("/healthz") == (503, "the task remove_old_data is failing\n")
    assert await get("/readyz") == (200, "ok\n")

    is_broken = False
    async with asyncio.timeout(10):
        while await get("/healthz") != (200, "ok\n"):
            pass
