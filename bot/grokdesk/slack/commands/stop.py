"""`/grok stop`."""

from dataclasses import replace
from functools import partial

from grokdesk.core.halts import Halts
from grokdesk.records import Request
from grokdesk.slack.commands import Subcommand


def subcommands(halts: Halts) -> list[Subcommand]:
    return [Subcommand("stop", "Stop your requests in this channel", "stop", partial(_stop, halts))]


async def _stop(halts: Halts, request: Request) -> str:
    stopped = await halts.stop(replace(request, key=f"stop:{request.key}"), anyones=False)
    if not stopped:
        return "Nothing of yours is running in this channel."
    return f"Stopped {stopped} request{'s' if stopped > 1 else ''}."
