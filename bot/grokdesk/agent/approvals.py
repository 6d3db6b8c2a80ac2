"""Approval cards. Nothing waits in memory: a click or an expiry is a request of its own."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from grokdesk.agent.access import Access
from grokdesk.agent.store.calls import Calls
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import ChatRefused
from grokdesk.policy import Decide
from grokdesk.ports import Chat, Origin, Queue
from grokdesk.records import (
    Approval,
    Call,
    CallState,
    Click,
    ExpireCard,
    Json,
    Notice,
    Outcome,
    TurnRequest,
)
from grokdesk.runtime.queue import TOLERANCE_SECONDS

EXPIRED = "Nobody decided in time, so this did not run."


@dataclass
class Approvals:
    db: Database
    manifest_file: ManifestFile
    access: Access
    chat: Chat
    queue: Queue
    origins: Mapping[str, Origin]

    async def ask(self, call: Call, approval: Approval, arguments: Json, shown: Json) -> None:
        """Freeze the call's arguments, and post its card."""
        if awaiting := await Calls(self.db).move(
            call,
            CallState.AWAITING,
            approval=approval,
            arguments=json.dumps(arguments),
            shown=shown,
            expires_at=self._deadline(),
        ):
            await self.show(awaiting)

    async def show(self, call: Call) -> None:
        """Queue the card's expiry and post it. Repeating this is harmless."""
        expiry = ExpireCard(
            f"expire:{call.id}", call.user, call.place, call=call.id, due_at=call.expires_at
        )
        await self.queue.submit(expiry)
        try:
            await self.origins[call.origin].post_card(call)
        except ChatRefused as refusal:
            text = f"Slack refused the approval card ({refusal.code}), so this did not run."
            await Calls(self.db).finish(call, Outcome.FAILED, text)
        # It may have been withdrawn while its card was on the way.
        if (now := await Calls(self.db).get(call.id)) and now.state is not CallState.AWAITING:
            await self.chat.update_card(now)

    async def click(self, click: Click) -> None:
        call = await Calls(self.db).get(click.value)
        if call is None:
            return await self.chat.whisper(click, Notice("This request is no longer open."))
        if call.state is CallState.AWAITING:
            context = await self.access.context(click, fresh=True)
            if refusal := self.access.decide(context, Decide(call)).refusal:
                return await self.chat.whisper(click, Notice(refusal))
            await self._record(call, click)
        return await self._follow_up(call.id)

    async def expire(self, expiry: ExpireCard) -> None:
        call = await Calls(self.db).get(expiry.call)
        if call and call.state is CallState.AWAITING:
            await Calls(self.db).expire(call, EXPIRED)
        if call and not call.decided_by:
            await self._follow_up(call.id)
            await self.origins[call.origin].card_expired(call.id)

    async def shorten_cards(self) -> None:
        """After the clock is set back, bring each card's expiry within the usual time."""
        latest = self._deadline()
        for call in await Calls(self.db).awaiting():
            if call.expires_at > latest + TOLERANCE_SECONDS:
                key = f"expire:{call.id}:{latest}"
                await self.queue.submit(
                    ExpireCard(key, call.user, call.place, call=call.id, due_at=latest)
                )
                await Calls(self.db).move(call, CallState.AWAITING, expires_at=latest)

    def _deadline(self) -> float:
        return self.queue.now() + self.manifest_file.current.limits.approval_hours * 3600

    async def _record(self, call: Call, click: Click) -> None:
        if self.queue.now() >= call.expires_at:
            return await Calls(self.db).expire(call, EXPIRED)
        await Calls(self.db).move(
            call,
            CallState.DECIDED,
            request=f"resume:{call.id}",
            decided_by=click.user,
            approved=click.action == "approve",
        )
        return None

    async def _follow_up(self, call_id: str) -> None:
        """Act on the call as it now stands, whichever click or expiry won the race."""
        if call := await Calls(self.db).get(call_id):
            if call.state is CallState.DECIDED:
                resume = TurnRequest(
                    call.request, call.user, call.place, call.turn, origin=call.origin
                )
                await self.queue.submit(resume)
            await self.chat.update_card(call)
