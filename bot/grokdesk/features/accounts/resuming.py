"""Pauses a question that needs an account, and has it go on, move, expire or stop."""

from contextlib import suppress
from dataclasses import dataclass

from grokdesk.agent.pauses import Pause
from grokdesk.declare.wording import server_in_words
from grokdesk.errors import ChatRefused
from grokdesk.features.accounts.accounts import Accounts
from grokdesk.features.accounts.invitations import NOT_SET_UP, Invitations
from grokdesk.features.accounts.moving import QuestionMover
from grokdesk.features.accounts.waiting import Wait, WaitingQuestions
from grokdesk.ports import Queue
from grokdesk.records import Item, Notice, Request, ThreadRef, TurnRequest
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.origins import is_dm

WAIT_MINUTES = 30

SENT_LINK = "I need your own {} account for this, so I have sent you a private link to connect it."
THEN_HERE = "Once you have connected, I will carry on with your question."
THEN_PRIVATELY = "Once you have connected, I will answer in our direct messages."
MOVED = "This uses your own {} account, so I am answering in our direct messages."
NOT_MOVED = "This uses your own {} account, so please ask me in a direct message."
EXPIRED = (
    "I have stopped waiting for you to connect your {} account. "
    "If you still need this, ask me again."
)
GO_ON = (
    "<@{}> has now connected their {} account. Go on with their request that was waiting for it, "
    "and make the calls that it needs again."
)


@dataclass(frozen=True, kw_only=True)
class ExpireWait(Request, kind="expire_account_wait"):
    """Stop waiting for an account, if it has not been connected."""

    paused: str  # the key of the request that paused


class SayStopped(Request, kind="account_wait_stopped"):
    """Say that a waiting question was dropped."""


def _names(waits: list[Wait]) -> str:
    return " and ".join(server_in_words(wait.server) for wait in waits)


@dataclass
class QuestionResumer:
    accounts: Accounts
    waiting: WaitingQuestions
    invitations: Invitations
    moving: QuestionMover
    chat: SlackChat
    queue: Queue

    async def pause(self, request: TurnRequest) -> Pause | None:
        """Hold a turn back while it lacks an account, or if it belongs in direct messages."""
        if not self.accounts.servers or not (waits := await self.waiting.of_turn(request.turn)):
            return None
        is_direct = is_dm(request.place.channel)
        moves = not is_direct and any(wait.privately for wait in waits)
        was_told = any(wait.state != "new" and wait.request != request.key for wait in waits)
        # Marked first, so that an account that is connected from here on releases it.
        await self.waiting.mark(request, "waiting")
        connected = await self.accounts.connected(request.user)
        if missing := [wait for wait in waits if wait.server not in connected]:
            return await self._invite(request, missing, THEN_PRIVATELY if moves else THEN_HERE)
        if moves:
            await self.waiting.mark(request, "moved")
            if not await self.moving.move(request):
                return Pause(Notice(NOT_MOVED.format(_names(waits))))
            return Pause(None if was_told else Notice(MOVED.format(_names(waits))))
        await self.waiting.go_on(request, Item("note", GO_ON.format(request.user, _names(waits))))
        return None

    async def release(self, user: str) -> None:
        """Resume the person's questions that now have every account that they need."""
        connected = await self.accounts.connected(user)
        for wait in await self.waiting.of_user(user):
            if request := await self.waiting.release(wait, connected):
                self.queue.wake(request)

    async def expire(self, timer: ExpireWait) -> None:
        if waits := await self.waiting.expire(timer.place, timer.paused):
            notice = Notice(EXPIRED.format(_names(waits)))
            with suppress(ChatRefused):  # its thread is gone
                await self.chat.announce(timer.key, timer.place, notice)

    async def stop(self, order: Request) -> int:
        """Drop the person's waiting questions in the order's thread or channel, and count them."""
        return len(await self._drop(order))

    async def stop_said(self, order: Request) -> int:
        """Like `stop`, for the word "stop", which has no reply of its own."""
        for wait in (dropped := await self._drop(order)):
            await self.queue.submit(SayStopped(f"stopped:{wait.request}", wait.user, wait.place))
        return len(dropped)

    async def say_stopped(self, request: SayStopped) -> None:
        with suppress(ChatRefused):
            await self.chat.announce(request.key, request.place, Notice("Stopped."))

    async def _drop(self, order: Request) -> list[Wait]:
        waits = await self.waiting.of_user(order.user) if self.accounts.servers else []
        here = [w for w in waits if order.place in (w.place, ThreadRef(w.place.channel))]
        return [wait for wait in here if await self.waiting.drop(wait)]

    async def _invite(self, request: TurnRequest, missing: list[Wait], then: str) -> Pause:
        if not self.invitations.is_set_up():
            await self.waiting.drop(missing[0])
            return Pause(Notice(f"I need your own {_names(missing)} account. {NOT_SET_UP}"))
        key, due_at = f"waited:{request.key}", self.queue.now() + WAIT_MINUTES * 60
        timer = ExpireWait(key, request.user, request.place, paused=request.key, due_at=due_at)
        await self.queue.submit(timer)
        for wait in missing:
            await self.invitations.send(request, wait.server, then)
        if is_dm(request.place.channel):  # the link is in this very thread
            return Pause()
        return Pause(Notice(f"{SENT_LINK.format(_names(missing))} {then}"))
