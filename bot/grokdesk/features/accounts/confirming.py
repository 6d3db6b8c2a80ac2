"""Takes a code, however it is typed in Slack, and connects the account that it belongs to."""

import re
from contextlib import suppress
from dataclasses import dataclass

from grokdesk.agent.forms import Form, FormError
from grokdesk.declare.wording import server_in_words
from grokdesk.errors import ChatRefused
from grokdesk.features.accounts.accounts import Accounts
from grokdesk.features.accounts.attempts import Attempts, Verdict
from grokdesk.features.accounts.codes import find_code, is_like_a_code, normalise
from grokdesk.features.accounts.invitations import CONNECT, Invitations
from grokdesk.features.accounts.resuming import QuestionResumer
from grokdesk.ports import Queue
from grokdesk.records import Button, Click, Json, Notice, Request, ThreadRef
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.home import Home
from grokdesk.slack.interceptors import Typed
from grokdesk.text import digest

NO_SIGN_IN = (
    "I am not waiting for a code from you, so nothing was connected. If the page named someone "
    "else, do not give them the code. To connect your own account, type /grok connect."
)
REPLIES = {
    "right": "Your {name} account is connected. To undo this, type /grok disconnect {server}.",
    "wrong": "That is not the code for {name}. Check the page and try again. Tries left: {left}.",
    "too_many": "There were too many wrong codes, so {name} was not connected. Sign in again.",
    "expired": "That code has expired, so {name} was not connected. Sign in again.",
    "used": "That code has already been used.",
}
NOT_A_CODE = "A code has four letters and four digits. It is on the page shown after you sign in."
_CONNECT_COMMAND = re.compile(r"\A\W*(grok\s+)?connect\s+(\w+\s+(?=.{6}))?", re.I)


@dataclass(frozen=True, kw_only=True)
class CodeTyped(Request, kind="account_code"):
    """Try a code that someone typed."""

    is_awaited = True

    digest: str  # the code itself is never stored
    is_command: bool = False


@dataclass
class CodeConfirmer:
    accounts: Accounts
    attempts: Attempts
    invitations: Invitations
    resuming: QuestionResumer
    chat: SlackChat
    home: Home
    queue: Queue

    async def intercept(self, typed: Typed) -> CodeTyped | None:
        """Take a message or command that holds a code, so that it is never asked as a question."""
        if not self.accounts.servers:
            return None
        source, rest = typed.source, _CONNECT_COMMAND.sub("", typed.text)
        code = find_code(typed.text)
        is_plainly_code = typed.is_addressed and code and code == normalise(rest)
        if not code and typed.is_addressed and is_like_a_code(rest):
            code = normalise(rest)
        if not code:
            return None
        hashed, now = digest(code), self.queue.now()
        if not (is_plainly_code or await self.attempts.expects_code(source.user, hashed, now)):
            return None
        return CodeTyped(
            source.key,
            source.user,
            source.place,
            reply_url=source.reply_url,
            digest=hashed,
            is_command=not typed.ts,
        )

    async def open(self, click: Click) -> Form:
        schema = {
            "type": "object",
            "properties": {"code": {"type": "string"}},
            "required": ["code"],
        }
        intro = (
            f"Type the code that you saw after you signed in to {server_in_words(click.value)}. "
            "Never type a code that someone else gave you."
        )
        return Form("Enter your code", "Connect", schema, {}, intro)

    async def submit(self, click: Click, values: Json) -> CodeTyped:
        if not (code := find_code(values.get("code") or "")):
            raise FormError({"code": NOT_A_CODE})
        return CodeTyped(click.key, click.user, click.place, digest=digest(code))

    async def handle(self, request: CodeTyped) -> None:
        verdicts = await self.attempts.try_code(request, request.digest, self.queue.now())
        results = {each.server: await self._apply(request.user, each) for each in verdicts}
        lines = [
            REPLIES[results[v.server]].format(
                name=server_in_words(v.server), server=v.server, left=v.tries_left
            )
            for v in verdicts
        ]
        ended = [server for server, result in results.items() if result in ("too_many", "expired")]
        buttons = tuple(Button("New link", CONNECT, server) for server in ended[:1])
        try:
            await self._reply(request, Notice("\n".join(lines) or NO_SIGN_IN, buttons))
        finally:  # after the reply, so that the answer follows it
            await self.resuming.release(request.user)
        for server, result in results.items():
            if result == "right":
                await self.invitations.close(request.user, server)
        if verdicts:
            with suppress(ChatRefused):
                await self.home.show(request)

    async def _apply(self, user: str, verdict: Verdict) -> str:
        """Confirm or give up the account, and return the result to report."""
        server = verdict.server
        if verdict.result == "too_many":
            await self.accounts.abandon(verdict.pending)
        if verdict.result != "right":
            return verdict.result
        if not await self.invitations.may_connect(user, server):
            await self.accounts.abandon(verdict.pending)
            return "expired"
        await self.accounts.confirm(verdict.pending, user)
        await self.attempts.close(user, server, self.queue.now())
        account = (await self.accounts.connected(user)).get(server)
        return "right" if account and account.id == verdict.pending else "expired"

    async def _reply(self, request: CodeTyped, notice: Notice) -> None:
        if request.is_command:
            return await self.chat.whisper(request, notice)
        with suppress(ChatRefused):
            dm = ThreadRef(await self.chat.directory.dm(request.user))
            place = request.place if request.place.channel == dm.channel else dm
            return await self.chat.announce(request.key, place, notice)
        return await self.chat.whisper(request, notice)
