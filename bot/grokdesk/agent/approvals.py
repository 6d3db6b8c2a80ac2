"""Approval cards. Nothing waits in memory: a click or an expiry is a request of its own."""

import json

from grokdesk.errors import ChatRefused
from grokdesk.policy import Decide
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
from grokdesk.services import Services

EXPIRED = "Nobody decided in time, so this did not run."


class Approvals:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._calls = services.store.calls

    async def ask(self, call: Call, approval: Approval, arguments: Json, shown: Json) -> None:
        """Fix what the call will do, and put it on a card."""
        if awaiting := await self._calls.move(
            call,
            CallState.AWAITING,
            approval=approval,
            arguments=json.dumps(arguments),
            shown=shown,
            expires_at=self._services.queue.now()
            + self._services.manifest.limits.approval_hours * 3600,
        ):
            await self.show(awaiting)

    async def show(self, call: Call) -> None:
        expiry = ExpireCard(
            f"expire:{call.id}", call.user, call.place, call=call.id, due_at=call.expires_at
        )
        await self._services.queue.submit(expiry)
        try:
            await self._services.origins[call.origin].post_card(call)
        except ChatRefused as refusal:
            text = f"Slack refused the approval card ({refusal.code}), so this did not run."
            await self._calls.finish(call, Outcome.FAILED, text)
        # It may have been withdrawn while its card was on the way.
        if (now := await self._calls.get(call.id)) and now.state is not CallState.AWAITING:
            await self._services.chat.update_card(now)

    async def click(self, click: Click) -> None:
        services = self._services
        call = await self._calls.get(click.value)
        if call is None:
            return await services.chat.whisper(click, Notice("This request is no longer open."))
        if call.state is CallState.AWAITING:
            context = await services.context(click, fresh=True)
            if refusal := services.decide(context, Decide(call)).refusal:
                return await services.chat.whisper(click, Notice(refusal))
            await self._record(call, click)
        return await self._follow_up(call.id)

    async def expire(self, expiry: ExpireCard) -> None:
        call = await self._calls.get(expiry.call)
        if call and call.state is CallState.AWAITING:
            await self._expire(call)
        if call and not call.decided_by:
            await self._follow_up(call.id)
            await self._services.origins[call.origin].card_expired(call.id)

    async def _record(self, call: Call, click: Click) -> None:
        if self._services.queue.now() >= call.expires_at:
            return await self._expire(call)
        await self._calls.move(
            call,
            CallState.DECIDED,
            request=f"resume:{call.id}",
            decided_by=click.user,
            approved=click.action == "approve",
        )
        return None

    async def _expire(self, call: Call) -> None:
        await self._calls.expire(call, EXPIRED)

    async def _follow_up(self, call_id: str) -> None:
        """Act on the call as it now stands, whichever click or expiry won the race."""
        if call := await self._calls.get(call_id):
            if call.state is CallState.DECIDED:
                resume = TurnRequest(
                    call.request, call.user, call.place, call.turn, origin=call.origin
                )
                await self._services.queue.submit(resume)
            await self._services.chat.update_card(call)
