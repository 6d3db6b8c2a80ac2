"""A company of 20,000 channels and 20,000 people, just after a restart."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import perf_counter

from bench.speed.result import Result
from bench.speed.rig import PATIENCE_SECONDS, Program, Question, Rig, answered, rigged
from grokdesk.testing.colleague import Colleague
from grokdesk.testing.xai import Call

SIZE = 20_000
NEWCOMERS = 200


@asynccontextmanager
async def restarted(program: Program, *, postgres: bool) -> AsyncIterator[Rig]:
    """The first fill runs without quotas, to save a minute. They apply from the restart."""

    async def populate(rig: Rig) -> None:
        rig.slack.page_size = 999
        for number in range(SIZE):
            rig.slack.add_channel(f"project{number}", has_bot=False)
            rig.slack.add_user(f"colleague{number}")

    async with rigged(program, quotas=False, postgres=postgres, prepare=populate) as rig:
        slack, path = rig.slack, rig.office.manifest_path

        def pages() -> int:
            return sum(call.method in ("users.list", "conversations.list") for call in slack.calls)

        await slack.until(lambda: pages() >= 2 * (SIZE // 999 + 1), PATIENCE_SECONDS)
        await asyncio.sleep(1)  # for the last pages to be saved
        await rig.fleet.drain(rig.fleet.processes[0])
        manifest = json.loads(path.read_bytes())
        manifest["limits"]["slack_quota_factor"] = 1
        path.write_text(json.dumps(manifest), encoding="utf-8")
        slack.enforce_quotas = True
        await rig.fleet.start()
        slack.calls.clear()
        yield rig


async def names(program: Program, *, postgres: bool) -> Result:
    async with restarted(program, postgres=postgres) as rig:
        rig.office.model.will(_post_to(f"#project{SIZE // 2}"))
        asked = await rig.ask()
        await rig.slack.until(lambda: asked.thread.cards, PATIENCE_SECONDS)
        card = perf_counter() - asked.sent_at
        rig.office.model.will(_post_to("#nowhere"))
        # The second request holds only the call's result, so the rig cannot tell whose it is.
        rig.office.model.will(*Question(len(rig.questions), 2, True, None).script())
        wrong = await rig.turn()
        rig.questions.remove(asked)  # its card is never clicked
    refusal = wrong.done_at - wrong.sent_at
    return Result(f"{card:.2f} s and {refusal:.2f} s", card < 3 and refusal < 5)


async def newcomers(program: Program, *, postgres: bool) -> Result:
    async with restarted(program, postgres=postgres) as rig:
        slack, office = rig.slack, rig.office
        users = list(slack.users.values())[-NEWCOMERS:]
        people = [Colleague(user, slack, office.general, office.settled) for user in users]
        began = perf_counter()
        questions = await asyncio.gather(*(rig.ask(10, direct=each) for each in people))
        await answered(questions)
    seconds = max(question.done_at for question in questions) - began
    refused = slack.rate_limited.total()
    lookups = sum(call.method in ("users.info", "conversations.info") for call in slack.calls)
    figures = f"{seconds:.1f} s, {refused} 429s, {lookups} look-ups"
    return Result(figures, seconds < 10 and not refused)


def _post_to(channel: str) -> Call:
    return Call("send_team_message", {"channel": channel, "message": "Hello."})
