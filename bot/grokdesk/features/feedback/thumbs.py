"""Saves a click on a thumb, and asks for the reason of a thumb down."""

from dataclasses import dataclass, replace
from typing import Self

from grokdesk.agent.forms import Form
from grokdesk.declare import Catalog
from grokdesk.features.feedback.answers import Answer
from grokdesk.features.feedback.store import Ratings, Verdict
from grokdesk.records import Click, Json, Notice, Request
from grokdesk.slack.channel_events import (
    ChannelChanged,
    ChannelDeleted,
    ChannelEvent,
    MessageDeleted,
)
from grokdesk.slack.chat import SlackChat

RATE = "rate"
MAX_REASON_CHARACTERS = 1000

GONE = "I no longer have that answer, so it cannot be rated."
INTRO = "Thank you. Your thumb down is saved. Admins will see what you write here"
IN_PUBLIC = f"{INTRO}, with the question and the answer."
IN_PRIVATE = (
    f"{INTRO}. The question and the answer may hold private information, "
    "so admins get them only if you choose Yes below."
)
LABELS = {"reason": "What was wrong?", "send_words": "Send admins this question and answer?"}


@dataclass(frozen=True, kw_only=True)
class GiveReason(Request, kind="rating_reason"):
    """Add what was entered in its form to a thumb down."""

    is_awaited = True

    rated_turn: str
    reason: str
    sends_words: bool

    def without_content(self) -> Self:
        return replace(self, rated_turn="", reason="")


@dataclass
class Thumbs:
    """Also the `FormHandler` of the same click. Its value is "up" or "down", and a turn's key."""

    ratings: Ratings
    chat: SlackChat
    actions: Catalog

    async def rate(self, click: Click) -> None:
        thumb, _, turn = click.value.partition(" ")
        await self._save(click, turn, Verdict(is_up=thumb == "up"))

    async def open(self, click: Click) -> Form | Notice:
        thumb, _, turn = click.value.partition(" ")
        if thumb == "up":
            return Notice("")
        if (answer := await self.ratings.answer(turn)) is None:
            return Notice(GONE)
        inputs: Json = {"reason": {"type": "string", "maxLength": MAX_REASON_CHARACTERS}}
        values: Json = {"reason": ""}
        if is_private := await self._is_private(answer, click):
            inputs["send_words"], values["send_words"] = {"type": "boolean"}, False
        schema = {"type": "object", "properties": inputs, "required": ["send_words"]}
        intro = IN_PRIVATE if is_private else IN_PUBLIC
        return Form("Rate this answer", "Send", schema, values, intro, labels=LABELS)

    async def submit(self, click: Click, values: Json) -> GiveReason:
        return GiveReason(
            click.key,
            click.user,
            click.place,
            rated_turn=click.value.partition(" ")[2],
            reason=values.get("reason", ""),
            sends_words=values.get("send_words", False),
        )

    async def add_reason(self, given: GiveReason) -> None:
        await self._save(given, given.rated_turn, Verdict(False, given.reason, given.sends_words))

    async def hear(self, event: ChannelEvent) -> None:
        """Ratings go with a deleted answer or channel, and turn private with their channel."""
        ratings, channel = self.ratings, event.channel
        match event:
            case MessageDeleted(message={"ts": ts}) if await ratings.has_any(channel, ts):
                await ratings.delete(channel, ts)
            case ChannelDeleted():
                await ratings.delete(channel)
            case ChannelChanged() if await ratings.has_any(channel):
                if (await self.chat.directory.channel(channel, fresh=True)).is_private:
                    await ratings.mark_private(channel)

    async def _save(self, request: Request, turn: str, verdict: Verdict) -> None:
        if (answer := await self.ratings.answer(turn)) is None:
            await self.chat.whisper(request, Notice(GONE))
        else:
            is_private = await self._is_private(answer, request)
            await self.ratings.save(answer, request, verdict, self.actions, is_private=is_private)

    async def _is_private(self, answer: Answer, request: Request) -> bool:
        # They differ if a run's answer was sent to its owner instead.
        if answer.is_private or request.place.channel != answer.place.channel:
            return True
        channel = await self.chat.directory.channel(request.place.channel)
        return channel.is_private or channel.is_dm
