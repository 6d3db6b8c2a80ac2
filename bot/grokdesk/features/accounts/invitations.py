"""Who may connect which server, and the message that gives them a link."""

from contextlib import suppress
from dataclasses import dataclass

import structlog

from grokdesk.agent.store.threads import SeenMessages
from grokdesk.declare.wording import server_in_words
from grokdesk.errors import ChatRefused
from grokdesk.features.accounts.accounts import Accounts
from grokdesk.features.accounts.attempts import LINK_MINUTES, Attempts
from grokdesk.policy import names_person
from grokdesk.ports import Queue
from grokdesk.records import Button, Notice, Person, Request, ThreadRef
from grokdesk.slack import blocks
from grokdesk.slack.blocks import Content
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.markup import link
from grokdesk.slack.poster import Slot

LINK_PATH = "/accounts/connect/{token}"
CONNECT, DISCONNECT, ENTER_CODE = "connect_account", "disconnect_account", "account_code"
SENT = "Your link to connect {} is in our direct messages."
NOT_SET_UP = "Connecting accounts is not set up yet. Ask whoever looks after this bot."

log = structlog.get_logger()


@dataclass
class Invitations:
    accounts: Accounts
    attempts: Attempts
    chat: SlackChat
    queue: Queue
    public_url: str

    def servers_for(self, person: Person) -> list[str]:
        """The servers that a person may connect."""
        if person.is_guest or not person.is_active:
            return []
        return [
            label
            for label, server in self.accounts.servers.items()
            if server.users is None or any(names_person(each, person) for each in server.users)
        ]

    async def may_connect(self, user: str, server: str) -> bool:
        return server in self.servers_for(await self.chat.directory.person(user, fresh=True))

    def is_set_up(self) -> bool:
        if problem := self.accounts.problem:
            log.warning("nobody can connect an account", problem=problem)
        return not problem

    async def _message(self, user: str, server: str, closing: str) -> Content:
        """A new link, with the steps to take."""
        token = await self.attempts.add_link(user, server, self.queue.now())
        url, name = self.public_url + LINK_PATH.format(token=token), server_in_words(server)
        steps = (
            f"*Connect your {name} account*\n"
            f"1. {link(url, f'Sign in to {name}')}. This link is only for you. It works once, "
            f"within {LINK_MINUTES} minutes.\n"
            "2. You will then see a short code. Press *Enter code*, or send it to me in a direct "
            f"message.\n{closing}"
        )
        buttons = Button("Enter code", ENTER_CODE, server), Button("New link", CONNECT, server)
        shown = [*blocks.sections(steps.strip()), *blocks.buttons(buttons)]
        return Content(f"Connect your {name} account", shown)

    async def send(self, request: Request, server: str, closing: str = "") -> None:
        """Send a link by direct message or, failing that, privately where the request was made."""
        content = await self._message(request.user, server, closing)
        if not await self._post(request, server, content):
            await self.chat.whisper_content(request, content)

    async def reply(self, request: Request, server: str, closing: str = "") -> Content:
        """Like `send`, but return what to say privately to the command or click that asked."""
        content = await self._message(request.user, server, closing)
        if await self._post(request, server, content):
            return blocks.notice(Notice(SENT.format(server_in_words(server))))
        return content

    async def _post(self, request: Request, server: str, content: Content) -> bool:
        """Unlike an ephemeral message, a direct one outlasts a reload, and `close` can edit it."""
        with suppress(ChatRefused):
            dm = ThreadRef(await self.chat.directory.dm(request.user))
            is_here = request.place.channel == dm.channel
            place = request.place if is_here and not request.place.is_hidden else dm
            slot = Slot(_owner(request.user, server), place, request.key)
            ts = await self.chat.poster.post(slot, content)
            await SeenMessages(self.attempts.db).withhold(place.channel, ts)
            return True
        return False

    async def close(self, user: str, server: str) -> None:
        """Take the links and buttons out of the messages that led to a connected account."""
        poster = self.chat.poster
        done = blocks.notice(Notice(f"You have signed in to {server_in_words(server)}."))
        for post in await poster.posts.of(_owner(user, server)):
            with suppress(ChatRefused):  # the message is gone
                await poster.edit(post, done)
            await poster.posts.drop(post.key)


def _owner(user: str, server: str) -> str:
    return f"link:{server}:{user}"
