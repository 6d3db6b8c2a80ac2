"""`/grok stop`."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from grokdesk.core.halts import Halts
from grokdesk.records import Request
from grokdesk.slack.commands import Subcommand

Stopper = Callable[[Request], Awaitable[int]]  # stops work that is not a turn, and counts it


def subcommands(halts: Halts, others: Sequence[Stopper]) -> list[Subcommand]:
    stop = partial(_stop, halts, others)
    return [Subcommand("stop", "Stop your requests in this channel", "stop", stop)]


async def _stop(halts: Halts, others: Sequence[Stopper], request: Request) -> str:
    stopped = await halts.stop(replace(request, key=f"stop:{request.key}"), anyones=False)
    for stopper in others:
        stopped += await stopper(request)
    if not stopped:
        return "Nothing of yours is running in this channel."
    return f"Stopped {stopped} request{'s' if stopped > 1 else ''}."
