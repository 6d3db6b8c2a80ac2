"""`/grok stop`, and the status that Slack's stop button leaves behind."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from grokdesk.agent.canceller import STOPPED, TurnCanceller
from grokdesk.agent.turn import Turns, Within
from grokdesk.records import Call, Question, Request
from grokdesk.slack.api import SlackApi
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.pacing import STATUS
from grokdesk.text import counted

Stopper = Callable[[Request], Awaitable[int]]  # stops work that is not a turn, and counts it


def stop_command(canceller: TurnCanceller, others: Sequence[Stopper]) -> Subcommand:
    stop = partial(_stop, canceller, others)
    return Subcommand("stop", "Stop your requests in this channel", "stop", stop)


async def clear_status(turns: Turns, api: SlackApi, click: Request) -> None:
    """Reset a thread's status after a stop click, unless a turn is running and will do so."""
    place = click.place
    if not await turns.running_in(place):
        await api.call(STATUS, channel_id=place.channel, thread_ts=place.thread, status="active")


async def _stop(canceller: TurnCanceller, others: Sequence[Stopper], request: Request) -> str:
    def asked_here(work: Request | Call) -> bool:
        """A `/grok` question typed here runs in the person's direct messages."""
        typed_in = work.asked_in if isinstance(work, Question) else None
        is_here = request.place.channel in (work.place.channel, typed_in)
        return work.user == request.user and is_here

    stopped = await canceller.cancel(
        replace(request, key=f"stop:{request.key}"), STOPPED, asked_here, Within(request.user)
    )
    for stopper in others:
        stopped += await stopper(request)
    if not stopped:
        return "Nothing of yours is running in this channel."
    return f"Stopped {counted(stopped, 'request')}."
