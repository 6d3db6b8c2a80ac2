"""Reacts to a question that has to wait, so that its asker knows that it was heard."""

import asyncio
import time
from collections import deque
from contextlib import suppress

from grokdesk.agent.admission import Admission, TurnWaiting
from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import TRIGGERED, Question
from grokdesk.slack.api import SlackApi

EMOJI = "eyes"
MAX_QUESTIONS = 200
NO_SCOPE_SECONDS = 600  # after which the app may have been reinstalled


class WaitingReactions:
    """The reaction stays: "seen" remains true, and Slack allows fewer removals than additions."""

    def __init__(self, api: SlackApi, admission: Admission) -> None:
        self._api = api
        self._admission = admission
        self._waiting = asyncio.Queue[Question](MAX_QUESTIONS)
        self._recent = deque[str](maxlen=MAX_QUESTIONS)  # one question can wait several times
        self._paused_until = 0.0

    def note(self, event: TurnWaiting) -> None:
        question = event.request
        if question.key.startswith(TRIGGERED):  # nobody asked, and it may well stay silent
            return
        if isinstance(question, Question) and question.ts and question.key not in self._recent:
            self._recent.append(question.key)
            with suppress(asyncio.QueueFull):
                self._waiting.put_nowait(question)

    async def run(self) -> None:
        while True:
            question = await self._waiting.get()
            if time.monotonic() < self._paused_until:
                continue
            try:
                with suppress(ChatUnavailable):  # a late reaction is of no use
                    await self._react(question)
            except ChatRefused as refusal:
                if refusal.code == "missing_scope":
                    self._paused_until = time.monotonic() + NO_SCOPE_SECONDS

    async def _react(self, question: Question) -> None:
        if await self._admission.is_to_be_answered(question):
            await self._api.once(
                "reactions.add", channel=question.place.channel, timestamp=question.ts, name=EMOJI
            )
