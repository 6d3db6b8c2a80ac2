"""Finds the triggers that a message or a reaction sets off."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from grokdesk.agent.canceller import TurnCanceller
from grokdesk.agent.turn import Turns
from grokdesk.config.manifest import SLACK_ID, matches_channel
from grokdesk.db.database import Repository, read_only
from grokdesk.errors import ChatRefused
from grokdesk.features.triggers.patterns import is_found
from grokdesk.features.triggers.records import Trigger, TriggerEvent, run_key
from grokdesk.features.triggers.rights import Rights
from grokdesk.features.triggers.run_log import due_key
from grokdesk.features.triggers.settings import emoji_name
from grokdesk.features.triggers.starter import RunStarter
from grokdesk.features.triggers.store import Triggers
from grokdesk.ports import Queue
from grokdesk.records import HIDDEN, Request, ThreadRef
from grokdesk.runtime.queue import Journal
from grokdesk.slack.channel_events import (
    ChannelEvent,
    MessageDeleted,
    MessageEvent,
    MessagePosted,
    ReactionAdded,
)
from grokdesk.slack.chat import SlackChat
from grokdesk.slack.intake import is_human, kept_file
from grokdesk.slack.markup import plain
from grokdesk.slack.origins import is_dm
from grokdesk.slack.reader import Message, fetch_thread

# The other subtypes are Slack's own notices, such as that someone has joined.
_POSTED_SUBTYPES = {None, "bot_message", "file_share", "me_message"}


@dataclass(frozen=True, kw_only=True)
class CheckReaction(Request, kind="trigger_reaction"):
    """Look up a reaction's person and message, which takes too long for Slack to wait for."""

    trigger: str
    ts: str
    shared: bool
    is_to_bot: bool  # the message is the bot's own


class MessageRuns(Repository):
    @read_only
    def turns(self, place: ThreadRef, message: str) -> list[str]:
        """The turns that a message in this thread has set off, whether or not they have begun."""
        sql = "select key from requests where place = ? and key like ?"
        keys = self.db.column(sql, str(place), due_key(run_key("%", message)))
        return [key.removeprefix(due_key("")) for key in keys]


async def fetch_message(chat: SlackChat, channel: str, ts: str) -> Message | None:
    """A message in any thread, unless it is deleted or forgotten."""
    with suppress(ChatRefused):
        window = {"oldest": ts, "latest": ts, "inclusive": True}
        found = await fetch_thread(chat.api, ThreadRef(channel, ts), **window)
        return next(iter(await chat.reader.unforgotten([m for m in found if m.ts == ts])), None)
    return None


@dataclass
class SlackListener:
    triggers: Triggers
    starter: RunStarter
    rights: Rights
    chat: SlackChat
    queue: Queue
    canceller: TurnCanceller
    redact: Callable[[str], str]

    async def on_channel_event(self, event: ChannelEvent) -> None:
        match event:
            case MessagePosted():
                for trigger in await self._set_off_by(event):
                    await self.starter.submit(trigger, self._trigger_event(event))
            case MessageDeleted(is_direct=False):
                await self._withdraw_runs(event)
            case ReactionAdded() if event.user != self.chat.me.user and not is_dm(event.channel):
                await self._note_reaction(event)

    async def react(self, reaction: CheckReaction) -> None:
        """Start a run if this reactor may. If not, the next reaction still counts as the first."""
        trigger, channel = await self.triggers.get(reaction.trigger), reaction.place.channel
        if trigger is None or not await self._is_watched(trigger, channel):
            return
        if await Turns(self.triggers.db).exists(run_key(trigger.id, f"{channel}:{reaction.ts}")):
            return  # a crowd's reactions must not each cost a look-up
        reactor = await self.chat.directory.person(reaction.user)
        if reactor.is_bot and reaction.is_to_bot:  # each answer would bring the next reaction
            return
        runs_as = await self.chat.directory.person(trigger.owner) if reactor.is_bot else reactor
        if reactor.is_guest or not await self.rights.may_set_off(trigger, runs_as, channel):
            return
        if message := await fetch_message(self.chat, channel, reaction.ts):
            event = TriggerEvent(
                key=message.id,
                place=message.place,
                person="" if reactor.is_bot else reactor.id,
                text=self.redact(message.markup) if reactor.is_bot else "",
                ts=message.ts,
                shared=reaction.shared,
            )
            await self.starter.submit(trigger, event)

    async def _set_off_by(self, event: MessageEvent) -> list[Trigger]:
        raw = event.message
        if (
            raw.get("thread_ts", raw["ts"]) != raw["ts"]
            or raw.get("subtype") not in _POSTED_SUBTYPES
        ):
            return []
        senders = ("anyone", "people" if is_human(raw) else "apps")
        candidates = [
            each
            for each in await self.triggers.watching("message", event.channel)
            if each.senders in senders
        ]
        text = _shown(Message.parse(event.channel, raw)) if candidates else ""
        return [
            each
            for each in candidates
            if await self._is_watched(each, event.channel) and is_found(each.matches, text)
        ]

    async def _is_watched(self, trigger: Trigger, channel: str) -> bool:
        if not trigger.channel or SLACK_ID.fullmatch(trigger.channel):
            return trigger.channel in ("", channel)
        return matches_channel(trigger.channel, await self.chat.directory.channel(channel))

    def _trigger_event(self, event: MessagePosted) -> TriggerEvent:
        message, by_person = Message.parse(event.channel, event.message), is_human(event.message)
        return TriggerEvent(
            key=message.id,
            place=message.place,
            person=message.author if by_person else "",
            text=self.redact(message.markup),
            ts=message.ts,
            sender="" if by_person else self.redact(message.app_name or "Slack"),
            shared=event.is_shared,
            files=tuple(kept_file(file, self.redact) for file in message.files),
            unfurled=tuple(message.unfurled),
        )

    async def _note_reaction(self, event: ReactionAdded) -> None:
        for trigger in await self.triggers.watching("reaction", event.channel):
            if trigger.emoji == emoji_name(event.emoji):
                reaction = CheckReaction(
                    f"reaction:{trigger.id}:{event.channel}:{event.ts}:{event.user}:{event.at}",
                    event.user,
                    # A lane for each message: the first reactor wins even if a look-up is slow.
                    ThreadRef(event.channel, f"{HIDDEN}reactions-{event.ts}"),
                    f"reactions:{event.channel}:{event.ts}",
                    trigger=trigger.id,
                    ts=event.ts,
                    shared=event.is_shared,
                    is_to_bot=event.author == self.chat.me.user,
                )
                await self.queue.submit(reaction)

    async def _withdraw_runs(self, event: MessageDeleted) -> None:
        message, journal = Message.parse(event.channel, event.message), Journal(self.triggers.db)
        turns = await MessageRuns(self.triggers.db).turns(message.place, message.id)
        # Its own event may still be on its way, as a retry.
        turns += [run_key(each.id, message.id) for each in await self._set_off_by(event)]
        for turn in dict.fromkeys(turns):
            for key in (due_key(turn), turn):
                await journal.tombstone(Request(key, "", message.place))
            order = Request(f"deleted:{turn}", message.author, message.place)
            await self.canceller.withdraw(order, turn)


def _shown(message: Message) -> str:
    """All that people see of a message, the names of its files included."""
    names = (file.get("title") or file.get("name", "") for file in message.files)
    return "\n".join(filter(None, [plain(message.markup, {}), *names]))
