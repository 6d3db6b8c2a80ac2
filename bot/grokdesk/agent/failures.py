"""Reports a request whose handler has raised."""

from contextlib import suppress

from grokdesk.agent.store.calls import Calls
from grokdesk.agent.turn import Ending, Turns
from grokdesk.db.database import Database, Repository, transaction_on
from grokdesk.errors import OUR_FAULT, ChatRefused
from grokdesk.ports import Chat
from grokdesk.privacy.audit import Entry, add_entry
from grokdesk.records import Notice, Request


class _Failures(Repository):
    @transaction_on()
    def record(self, request: Request, error: str) -> None:
        entry = Entry(
            kind="failure",
            user_id=request.user,
            channel=request.place.channel,
            thread=request.place.thread,
            action=request.kind,
            outcome=error,
        )
        add_entry(self.db, f"failure:{request.key}", entry)


async def report_failure(db: Database, chat: Chat, request: Request, error: BaseException) -> None:
    """Put the failure in the audit log, end the request's turn, and tell whoever asked."""
    await _Failures(db).record(request, type(error).__name__)
    if not (request.is_awaited and request.user):
        return
    why = (
        f"Slack refused a step of it: {error.reason}."
        if isinstance(error, ChatRefused)
        else OUR_FAULT
    )
    in_thread = request.place.channel and request.place.thread and not request.place.is_hidden
    where = f" in {chat.link(request.place)}" if in_thread else ""
    what = "work that you set up" if request.place.is_hidden else f"your request{where}"
    notice = Notice(f"I could not finish {what}. {why}")
    if request.turn:
        await Turns(db).end(request, Ending(notice))
    with suppress(ChatRefused):
        if request.reply_url:
            await chat.whisper(request, notice)
        else:
            await chat.notify(f"{request.key}:failure", request.user, notice)
        for call in await Calls(db).of_request(request.key) if request.turn else ():
            await chat.update_card(call)
