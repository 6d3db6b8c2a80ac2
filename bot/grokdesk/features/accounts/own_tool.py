"""A tool that is called with the requester's own account, and where its result may go."""

import copy
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from mcp.types import Tool

from grokdesk.agent.personal import PersonalAction, own_audience
from grokdesk.agent.plans import CHANGED
from grokdesk.agent.store.threads import Fetch, Provenance
from grokdesk.agent.store.transcript import Transcript
from grokdesk.declare import Action, Context
from grokdesk.declare.actions import Prepared
from grokdesk.declare.wording import server_in_words, tool_in_words
from grokdesk.errors import ChatRefused, ChatUnavailable, OutcomeUnknown, Refused
from grokdesk.features.accounts.accounts import NotConnected
from grokdesk.mcp_client.action import ToolAction
from grokdesk.mcp_client.schema_action import CARD_PREFIX
from grokdesk.mcp_client.settings import McpServer
from grokdesk.policy import ShowOwnData
from grokdesk.records import Call, Channel, Json, Notice

if TYPE_CHECKING:
    from grokdesk.features.accounts.own_tools import OwnTools

MAX_REPLY_CHARACTERS = 2_000
REFERENCE = re.compile(r"\b[A-Z][A-Z0-9]{1,9}-\d{1,8}\b(?!-)")  # such as OPS-142
WITHHELD = "The server's reply is their own data, so it is for their direct messages only."


class OwnTool(ToolAction, PersonalAction):
    may_be_private = True
    _account = ""  # the id of the sign-in that it is bound to

    def __init__(
        self, owner: "OwnTools", label: str, server: McpServer, written: Json, tool: Tool
    ) -> None:
        super().__init__(label, server, written, tool)
        self._owner = owner
        self.check = self._check

    async def bound_to(self, user: str) -> Action:
        bound = copy.copy(self)
        account = (await self._owner.accounts.connected(user)).get(self.server)
        bound._account = account.id if account else ""
        bound.version = f"{self.version}:{bound._account}"
        return bound

    async def prepare(self, call: Call, arguments: Json) -> Prepared:
        person = await self._owner.access.directory.person(call.user)
        whose = f"{person.full_name or person.name}'s own {server_in_words(self.server)} account"
        return Prepared(
            {f"{CARD_PREFIX} Sent to": tool_in_words(self), f"{CARD_PREFIX} Account": whose}
        )

    async def run(self, ctx: Context, arguments: Json, destinations: Mapping[str, Channel]) -> str:
        call = await self._owner.call_of(ctx)
        # Admitting marks the thread, so neither Share nor a wider note takes the result elsewhere.
        if await self._may_show(call) and ctx.admits(own_audience(call.user, call.place.channel)):
            return await self._send(ctx, call, arguments)
        aside = replace(ctx, attachments=[], receipt=[])
        try:
            reply = await self._send(aside, call, arguments)
        except OutcomeUnknown as error:
            await self._tell_privately(call, str(error))
            raise OutcomeUnknown(f"It did not report success. {WITHHELD}") from None
        await self._tell_privately(call, reply)
        # Several would be a list of their records, and not the name of what was just made.
        references = set(REFERENCE.findall(reply))
        named = f" Its reference is {references.pop()}." if len(references) == 1 else ""
        return f"Done, with the requester's own {self.server} account.{named} {WITHHELD}"

    async def _check(self, ctx: Context, arguments: Json) -> None:
        """Move a question that fetches to direct messages, before any card is shown for it."""
        # The server's word is not enough to skip a card, but it is enough to be more private.
        if self.read_only or self.claims_to_read:
            call = await self._owner.call_of(ctx)
            if not await self._may_show(call):
                await self._owner.wait(call, self.server, privately=True)

    async def _may_show(self, call: Call) -> bool:
        access = self._owner.access
        return access.decide(await access.context(call.turn_request), ShowOwnData()).allowed

    async def _send(self, ctx: Context, call: Call, arguments: Json) -> str:
        try:
            async with self._owner.sessions.open(self.server, call.user) as session:
                if session.auth.account.id != self._account:
                    raise Refused(CHANGED)
                result = await session.call(self.tool_definition, arguments)
        except NotConnected:
            await self._owner.ask_to_connect(call, self.server)
        redact = session.auth.secrets.redact  # again, for the text of files
        try:
            return redact(await self.read(ctx, result))
        except OutcomeUnknown as error:
            raise OutcomeUnknown(redact(str(error))) from None

    async def _tell_privately(self, call: Call, reply: str) -> None:
        chat, db, key = self._owner.access.chat, self._owner.access.db, f"own reply:{call.id}"
        if len(reply) > MAX_REPLY_CHARACTERS:
            reply = f"{reply[:MAX_REPLY_CHARACTERS]}… (The rest was left out.)"
        text = (
            f"Only you can see what {server_in_words(self.server)} replied to your request in "
            f"{chat.link(call.place)}\n\n{self._owner.manifest_file.secrets.redact(reply)}"
        )
        with suppress(ChatRefused, ChatUnavailable, OutcomeUnknown):  # the outcome still stands
            await chat.notify(key, call.user, Notice(text))
            # A thread under that message reads it, so it is marked as if it had made the call.
            if place := await chat.find_thread(await chat.link_to(key)):
                only_they = (own_audience(call.user, place.channel).model_dump(),)
                await Transcript(db).mark_private(place, self.name)
                await Provenance(db).add_fetch(place, Fetch(call.id, self.name, only_they))
