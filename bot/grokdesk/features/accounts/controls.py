"""`/grok connect`, `/grok disconnect`, and the accounts in App Home."""

from dataclasses import dataclass

from grokdesk.declare.wording import server_in_words
from grokdesk.features.accounts.accounts import Accounts
from grokdesk.features.accounts.attempts import Attempts
from grokdesk.features.accounts.codes import is_like_a_code, normalise
from grokdesk.features.accounts.confirming import NO_SIGN_IN, NOT_A_CODE
from grokdesk.features.accounts.invitations import (
    CONNECT,
    DISCONNECT,
    ENTER_CODE,
    NOT_SET_UP,
    Invitations,
)
from grokdesk.ports import Queue
from grokdesk.records import Button, Click, Command, Json, Notice, Person
from grokdesk.slack import blocks
from grokdesk.slack.blocks import Content
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.home import Home, Viewer, header

MAX_LISTED = 20  # of the 50 blocks that a message may have

FOR_GUESTS = "Guests cannot connect accounts."
NOTHING = "There is nothing for you to connect. An admin can add services."
UNKNOWN = "I do not know a service by that name."
NOT_OFFERED = "You can no longer connect {}."
INTRO = "Connect your own account, and I can look things up and act there as you, when you ask."


@dataclass
class Controls:
    accounts: Accounts
    attempts: Attempts
    invitations: Invitations
    chat: SlackChat
    home: Home
    queue: Queue

    @property
    def commands(self) -> list[Subcommand]:
        return [
            Subcommand(
                "connect <name>",
                "Connect your own account at another service, or list them",
                r"connect(?:\s+(.+))?",
                self._connect,
            ),
            Subcommand(
                "disconnect <name>",
                "Stop me from using one of your accounts",
                r"disconnect(?:\s+(.+))?",
                self._disconnect,
            ),
        ]

    async def panel(self, viewer: Viewer) -> list[Json]:
        rows = await self._rows(viewer.person) if self.accounts.servers else []
        return [header("Your accounts"), *blocks.small_print(INTRO), *rows] if rows else []

    async def connect_clicked(self, click: Click) -> None:
        refusal = await self._refusal(click.user, click.value)
        if not refusal and click.on_whisper:
            await self.chat.whisper_content(click, await self.invitations.reply(click, click.value))
        elif not refusal:
            await self.invitations.send(click, click.value)
        elif click.place.channel:
            await self.chat.whisper(click, Notice(refusal))
        if not click.place.channel:
            await self.home.show(click, refusal)

    async def disconnect_clicked(self, click: Click) -> None:
        outcome = await self._remove(click.user, click.value)
        if click.place.channel:
            await self.chat.whisper(click, Notice(outcome))
        await self.home.show(click)

    async def _connect(self, command: Command, words: str | None) -> str | Content | None:
        person = await self.chat.directory.person(command.user)
        words, offered = words or "", self.invitations.servers_for(person)
        if server := _named(words, offered):
            refusal = await self._refusal(person.id, server)
            if refusal:
                return refusal
            is_connected = server in await self.accounts.connected(person.id)
            closing = "You are already connected. Signing in again replaces that account."
            return await self.invitations.reply(command, server, closing * is_connected)
        first, _, rest = words.partition(" ")
        if _named(first, offered) and is_like_a_code(rest):
            return NO_SIGN_IN  # or it would have been intercepted
        if _named(first, offered) and len(rest.split()) == 1:
            return NOT_A_CODE
        return await self._list(person, words)

    async def _disconnect(self, command: Command, words: str | None) -> str | Content | None:
        person = await self.chat.directory.person(command.user)
        connected = await self.accounts.connected(person.id)
        if server := _named(words or "", [*connected, *self.invitations.servers_for(person)]):
            return await self._remove(person.id, server)
        return await self._list(person, words or "")

    async def _list(self, person: Person, words: str) -> str | Content | None:
        """The person's accounts, or None if the words after the command make it a question."""
        if len(words.split()) > 1:
            return None
        if person.is_guest:
            return FOR_GUESTS
        if not (rows := await self._rows(person)):
            return NOTHING
        return Content("Your accounts", [*blocks.sections(UNKNOWN if words else INTRO), *rows])

    async def _rows(self, person: Person) -> list[Json]:
        connected = await self.accounts.connected(person.id)
        under_way = await self.attempts.under_way(person.id, self.queue.now())
        rows: list[Json] = []
        for server in [*dict.fromkeys([*self.invitations.servers_for(person), *connected])][
            :MAX_LISTED
        ]:
            if server in connected:
                status, buttons = "Connected", [Button("Disconnect", DISCONNECT, server, "danger")]
            elif server in under_way:
                status = "Sign in with the private link that I sent you, then enter the code"
                buttons = [
                    Button("Enter code", ENTER_CODE, server),
                    Button("New link", CONNECT, server),
                ]
            else:
                status, buttons = "Not connected", [Button("Connect", CONNECT, server, "primary")]
            rows += [
                *blocks.sections(f"*{server_in_words(server)}*\n{status}"),
                *blocks.buttons(buttons),
            ]
        return rows

    async def _refusal(self, user: str, server: str) -> str:
        if not await self.invitations.may_connect(user, server):
            return NOT_OFFERED.format(server_in_words(server))
        return "" if self.invitations.is_set_up() else NOT_SET_UP

    async def _remove(self, user: str, server: str) -> str:
        await self.attempts.close(user, server, self.queue.now())
        if await self.accounts.disconnect(server, user):
            return (
                f"Your {server_in_words(server)} account is disconnected. I can no longer use it."
            )
        return f"You have no {server_in_words(server)} account connected."


def _named(words: str, servers: list[str]) -> str:
    """The server that the words name, in any letter case and spacing, or ""."""
    if words in servers:
        return words
    return next((each for each in servers if normalise(each) == normalise(words)), "")
