"""MCP servers with many tools, and with many people connected."""

import asyncio
import re
import secrets
from time import perf_counter

from bench.faults.manifest import configure
from bench.speed.gauges import median
from bench.speed.latency import first_text_of
from bench.speed.result import Result
from bench.speed.rig import Program, Rig, answered, rigged
from bench.speed.vendor import LABELS, serving_vendor
from grokdesk.features.accounts.accounts import Accounts
from grokdesk.features.accounts.own_tools import OwnTools
from grokdesk.testing.colleague import Colleague
from grokdesk.testing.tickets import TicketDesk
from grokdesk.testing.xai import Call, Part, Seen

PEOPLE = 1000
AT_ONCE = 20
MAX_CONNECTIONS = 100


async def many_tools(program: Program) -> Result:
    began = perf_counter()
    async with rigged(program, dollar_limits=True) as rig:
        start_with_none = rig.questions[0].done_at - began
        with_none = (await rig.turn(instant=True)).request_bytes

    async with serving_vendor() as vendor:

        async def prepare(rig: Rig) -> None:
            configure(rig.office, **vendor.manifest())

        began = perf_counter()
        async with rigged(program, dollar_limits=True, prepare=prepare) as rig:
            start = rig.questions[0].done_at - began
            result, seen = await first_text_of(rig), rig.office.model.requests[-1]
    growth = seen.proto.ByteSize() / with_none
    figures = (
        f"{result.figures}; prompt {growth:.2f} x {with_none / 1000:.0f} kB; "
        f"first answer {start:.1f} s after the start, against {start_with_none:.1f} s"
    )
    are_named = ", ".join(LABELS) in str(seen.proto.tools)
    return Result(figures, result.holds and growth <= 1.2 and are_named)


async def many_people(program: Program) -> Result:
    """Everyone signs in, and then asks for their own tickets in a direct message."""
    people: list[Colleague] = []
    peak = 0

    async def note_connections(_: object) -> None:
        nonlocal peak
        peak = max(peak, desk.open_connections)

    async def prepare(rig: Rig) -> None:
        people.extend(rig.office.user(f"member{n}") for n in range(PEOPLE))
        await _sign_in(rig, desk, people)

    async with TicketDesk() as desk, rigged(program, quotas=False, prepare=prepare) as rig:
        call_seconds = _have_tickets_listed(rig)
        for person in people[:AT_ONCE]:
            await rig.turn(instant=True, direct=person)
        alone, memory_before = median(call_seconds), rig.gauges.resident_mb
        desk.before_call = note_connections
        for start in range(AT_ONCE, PEOPLE, AT_ONCE):
            asking = (rig.ask(instant=True, direct=p) for p in people[start : start + AT_ONCE])
            await answered(await asyncio.gather(*asking))
        await asyncio.sleep(1)
        left_open, memory = desk.open_connections, rig.gauges.resident_mb
    callers = len({call.person for call in desk.calls})
    figures = (
        f"{callers} called; {peak} connections at most, {left_open} left open; {memory:.0f} MB "
        f"({memory_before:.0f} MB after {AT_ONCE}); a call takes {alone * 1000:.0f} ms"
    )
    return Result(figures, callers == PEOPLE and max(peak, left_open) <= MAX_CONNECTIONS)


async def _sign_in(rig: Rig, desk: TicketDesk, people: list[Colleague]) -> None:
    """Connect everyone, by the real exchange but without Slack, in a bot in this process."""
    office = rig.office
    office.variables |= {
        "PORT": "0",
        "GROKDESK_PUBLIC_URL": "http://127.0.0.1:3000",  # never opened
        "GROKDESK_SECRET_KEY": secrets.token_urlsafe(32),
    }
    configure(office, mcp_servers={"desk": desk.entry()})
    await office.start()
    services = office.bot.services
    accounts = Accounts(services.db, services.manifest_file, services.environment)
    accounts.on_connect.append(
        OwnTools(accounts, services.access, services.actions).list_at_sign_in
    )

    async def connect(person: Colleague) -> None:
        sign_in = await accounts.begin("desk", person.id)
        await accounts.finish(await desk.authorize(sign_in.url, person.id))
        await accounts.confirm(sign_in.id, person.id)

    await connect(people[0])  # which registers the client
    for start in range(1, len(people), AT_ONCE):
        await asyncio.gather(*map(connect, people[start : start + AT_ONCE]))
    await office.stop()


def _have_tickets_listed(rig: Rig) -> list[float]:
    """Script a call before each answer. The list fills with the time from each to its result."""
    seconds: list[float] = []

    def respond(seen: Seen) -> list[Part]:
        said = " ".join(message.text for message in seen.history)
        question = rig.questions[int(re.findall(r"question (\d+)", said)[-1])]
        if not seen.results:
            question.model_at = perf_counter()
            return [Call("desk_my_tickets", {})]
        seconds.append(perf_counter() - question.model_at)
        return question.script()

    rig.office.model.responder = respond
    return seconds
