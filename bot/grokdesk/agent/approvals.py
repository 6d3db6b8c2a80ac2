"""Approval cards. Nothing waits in memory: a click or an expiry is a request of its own."""

import json

from grokdesk.errors import ChatRefused
from grokdesk.policy import Decide
from grokdesk.records import Approval, Call, CallState, Json, Notice, Outcome, Request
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
        expiry = Request(
            f"expire:{call.id}", "expire", call.user, call.place, call.id, due_at=call.expires_at
        )
        await self._services.queue.submit(expiry)
        try:
            await self._services.chat.post_card(call)
        except ChatRefused as refusal:
            text = f"Slack refused the approval card ({refusal.code}), so this did not run."
            await self._calls.finish(call, Outcome.FAILED, text)
        # It may have been withdrawn while its card was on the way.
        if (now := await self._calls.get(call.id)) and now.state is not CallState.AWAITING:
            await self._services.chat.update_card(now)

    async def click(self, click: Request) -> None:
        services = self._services
        call = await self._calls.get(click.text)
        if call is None:
            return await services.chat.whisper(click, Notice("This request is no longer open."))
        if call.state is CallState.AWAITING:
            context = await services.context(click, fresh=True)
            if refusal := services.decide(context, Decide(call)).refusal:
                return await services.chat.whisper(click, Notice(refusal))
            await self._record(call, click)
        return await self._follow_up(call.id)

    async def expire(self, expiry: Request) -> None:
        call = await self._calls.get(expiry.text)
        if call and call.state is CallState.AWAITING:
            await self._expire(call)
        if call and not call.decided_by:
            await self._follow_up(call.id)

    async def _record(self, call: Call, click: Request) -> None:
        if self._services.queue.now() >= call.expires_at:
            return await self._expire(call)
        await self._calls.move(
            call,
            CallState.DECIDED,
            request=f"resume:{call.id}",
            decided_by=click.user,
            approved=click.kind == "approve",
        )
        return None

    async def _expire(self, call: Call) -> None:
        await self._calls.expire(call, EXPIRED)

    async def _follow_up(self, call_id: str) -> None:
        """Act on the call as it now stands, whichever click or expiry won the race."""
        if call := await self._calls.get(call_id):
            if call.state is CallState.DECIDED:
                kind = "unattended" if call.setting.get("unattended") else "answer"
                resume = Request(
                    call.request, kind, call.user, call.place, turn=call.turn, details=call.setting
                )
                await self._services.queue.submit(resume)
            await self._services.chat.update_card(call)
