"""What follows a request whose handler has raised."""

from contextlib import suppress

from grokdesk.agent.turn import Ending
from grokdesk.errors import OUR_FAULT, ChatRefused
from grokdesk.records import Notice, Request
from grokdesk.services import Services


async def report_failure(services: Services, request: Request, error: BaseException) -> None:
    """Put the failure in the audit log, end the request's turn, and tell whoever asked."""
    is_refusal = isinstance(error, ChatRefused)
    await services.store.journal.record_failure(request, type(error).__name__)
    if not (request.is_awaited and request.user):
        return
    why = f"Slack refused a step of it ({error})." if is_refusal else OUR_FAULT
    in_thread = request.place.channel and request.place.thread and not request.place.is_hidden
    where = f" in {services.chat.link(request.place)}" if in_thread else ""
    what = "work that you set up" if request.place.is_hidden else f"your request{where}"
    notice = Notice(f"I could not finish {what}. {why}")
    if request.turn:
        await services.store.turns.end(request, Ending(notice))
    with suppress(ChatRefused):
        if request.reply_url:
            await services.chat.whisper(request, notice)
        else:
            await services.chat.notify(f"{request.key}:failure", request.user, notice)
        for call in await services.store.calls.of_request(request.key) if request.turn else ():
            await services.chat.update_card(call)
