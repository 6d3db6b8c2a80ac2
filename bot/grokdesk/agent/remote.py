"""Remote MCP tools can have effects, so a request that offered them is sent at most once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from grokdesk.agent.turn import EndTurn, TurnState
from grokdesk.errors import ModelBusy, ModelError, ModelRejected, RateLimited, Unreachable
from grokdesk.records import Notice, Prompt, Request, Usage
from grokdesk.services import Services

UNKNOWN = (
    "The outcome is unknown: a remote tool may already have acted, so I did not send this "
    "request again. Check before you repeat it."
)


def refuse_resend(state: TurnState) -> None:
    if state.remote_is_open:
        raise EndTurn(Notice(f"I was interrupted. {UNKNOWN}"))


@asynccontextmanager
async def at_most_once(
    services: Services, request: Request, prompt: Prompt, usage: Usage
) -> AsyncIterator[None]:
    """Goes around sending a request and saving its answer. A crash leaves the mark behind."""
    if not any(tool.name == "mcp" for tool in prompt.tools):
        yield
        return
    await services.store.turns.mark_remote(request, is_open=True)
    try:
        yield
    except ModelError as error:
        if _may_have_run(error, usage):
            notice = Notice(f"{UNKNOWN}\n{error}")
            raise EndTurn(notice, erase=isinstance(error, ModelRejected)) from error
        await services.store.turns.mark_remote(request, is_open=False)
        raise
    except (asyncio.CancelledError, EndTurn):
        if not usage.started:  # it was still waiting for money
            await asyncio.shield(services.store.turns.mark_remote(request, is_open=False))
        raise
    await services.store.turns.mark_remote(request, is_open=False)


def _may_have_run(error: ModelError, usage: Usage) -> bool:
    # A connection that drops before the first chunk looks the same as an outage.
    outage = isinstance(error, ModelBusy) and not isinstance(error, RateLimited | Unreachable)
    return usage.started or outage
