"""`/grok forget <thread link>|me`, and the button that confirms it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from grokdesk.agent.access import Access
from grokdesk.agent.canceller import TurnCanceller
from grokdesk.agent.tables import FORGOTTEN
from grokdesk.agent.turn import Within
from grokdesk.db.database import decode, encode
from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.ports import Chat
from grokdesk.privacy.erasure import SLACK_KEEPS, Scope
from grokdesk.records import Button, Click, CloseCards, Notice, Request
from grokdesk.slack import blocks
from grokdesk.slack.blocks import Content
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.markup import linked_thread

NOT_A_THREAD = "That is not a link to a message. Use *Copy link* on any message of the thread."
NOT_YOURS = "Only an admin can erase other people's content. Nothing was erased."
QUESTION = (
    "Erase {}, with the answers, reports, notes and any running, planned or repeating tasks, here "
    "and at xAI (which keeps background work on tables until it expires)? This cannot be undone. "
    "Only an admin can erase the record of an action that was carried out. " + SLACK_KEEPS
)


class Forget:
    def __init__(
        self,
        access: Access,
        chat: Chat,
        canceller: TurnCanceller,
        erase: Callable[..., Awaitable[str]],
        show_home: Callable[[Request], Awaitable[None]],
    ) -> None:
        self._access = access
        self._chat = chat
        self._canceller = canceller
        self._erase = erase
        self._show_home = show_home
        self.command = Subcommand(
            "forget <thread link>|me",
            "Erase what I keep of a thread, or of you (asks first)",
            r"forget\s+(me|<https?://[^<>]+>|https?://\S+)",
            self._ask,
        )

    async def confirm(self, click: Click) -> None:
        scope = decode(Scope, click.value)
        is_admin = await self._access.is_admin(click.user)
        if scope.user != click.user and not is_admin:
            return await self._chat.whisper(click, Notice(NOT_YOURS))
        order = CloseCards(f"forget:{click.key}", click.user, click.place)
        await self._canceller.cancel(
            order, FORGOTTEN, scope.covers, Within(scope.user, scope.place)
        )
        # A card is redrawn from its call, so this comes first. An outage must not delay the rest.
        with suppress(ChatUnavailable):
            await self._canceller.close_cards(order)
        outcome = await self._erase(order, scope, by_admin=is_admin)
        await self._chat.whisper(click, Notice(outcome))
        with suppress(ChatUnavailable, ChatRefused):  # Slack shows the tab as last drawn
            await self._show_home(click)
        return None

    async def _ask(self, request: Request, target: str) -> str | Content:
        if target.lower() == "me":
            scope = Scope(request.user)
            what = "any sign-ins that you gave me and everything that you have asked me"
        elif (thread := linked_thread(target)) is None:
            return NOT_A_THREAD
        elif await self._access.is_admin(request.user):
            scope, what = Scope(place=thread), "all that anyone asked me in that thread"
        else:
            scope, what = Scope(request.user, thread), "your own requests in that thread"
        button = Button("Erase", "forget", encode(scope), "danger")
        return blocks.notice(Notice(QUESTION.format(what), (button,)))
