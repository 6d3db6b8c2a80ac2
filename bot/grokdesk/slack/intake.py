"""Turns what Slack sends into journaled requests. Slack is acknowledged only afterwards."""

import asyncio
import re
from collections import deque
from contextlib import suppress

from grokdesk.agent.canceller import TurnCanceller
from grokdesk.agent.store.threads import second_key
from grokdesk.agent.turn import WITHDRAWN
from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.records import Click, Command, Json, Question, Request, ThreadRef
from grokdesk.services import Services
from grokdesk.slack import ask_modal
from grokdesk.slack.api import SlackApi
from grokdesk.slack.directory import SYSTEM_USERS
from grokdesk.slack.identity import Identity
from grokdesk.slack.markup import content, files, is_reworded, unfurled, without_previews

TWINS_REMEMBERED = 100  # spares a transaction; the journal catches any older copy
REMEMBERED_SECONDS = 86_400  # the journal keeps a question's key at least this long
MODAL_SECONDS = 2.5  # its trigger and the ack both have 3
NO_MODAL = "Slack did not let me open the form. Try again, or mention me in the thread."

_SAID_BY_A_PERSON = {None, "file_share", "thread_broadcast", "me_message"}
_STOP = re.compile(r"(please )?stop( please)?[.!]*", re.IGNORECASE)
_ADDRESSES_SOMEONE = re.compile(r"<(@|!(here|channel|everyone|subteam))")
_OF_A_FILE = (
    *("id", "name", "title", "mimetype", "filetype", "size", "mode", "file_access"),
    *("is_external", "url_private", "url_private_download"),
)


class OpenHome(Request, kind="home"):
    """Draw someone's App Home."""


class ClearStatus(Request, kind="clear_status"):
    """Clear the status that a click on Slack's stop button leaves behind."""


def question_key(channel: str, ts: str) -> str:
    """A mention comes as two events and maybe as retries. Only this is the same in all of them."""
    return f"message:{channel}:{ts}"


class Intake:
    def __init__(
        self, services: Services, canceller: TurnCanceller, me: Identity, kinds: set[str]
    ) -> None:
        self._services = services
        self._canceller = canceller
        self._me = me
        self._mention = re.compile(rf"<@{me.user}(\|[^>]*)?>")
        self._button_kinds = kinds
        self._admitted = deque[tuple[str, frozenset[str]]](maxlen=TWINS_REMEMBERED)

    async def event(self, body: Json) -> None:
        event, shared = body["event"], bool(body.get("is_ext_shared_channel"))
        match event:
            case {"type": "message", "subtype": "message_deleted", "deleted_ts": ts}:
                await self._deleted(event, ts)
            case {"type": "message", "message": {"subtype": "tombstone", "ts": ts}}:
                await self._deleted(event, ts)
            case {"subtype": "message_changed", "message": new, "previous_message": old}:
                await self._changed(event, old, new, shared=shared)
            case {"type": "message" | "app_mention", "user": _, "ts": ts}:
                # An edit of an old message is judged by its twin, which has the earlier words.
                edited_at = float(event.get("edited", {}).get("ts", ts))
                if edited_at - float(ts) < REMEMBERED_SECONDS:
                    await self._said(event, shared=shared)
            case {"type": "app_home_opened", "tab": "home", "user": user, "event_ts": ts}:
                await self._services.queue.submit(
                    OpenHome(f"home:{user}:{ts}", user, ThreadRef(""))
                )
            case {"type": "agent_session_stopped", "channel": channel, "thread_ts": thread}:
                key = f"stop:{channel}:{event['event_ts']}"
                order = Request(key, event["user"], ThreadRef(channel, thread))
                was_running = await self._services.store.turns.running_in(order.place)
                await self._canceller.stop(order, anyones=True)
                if not was_running:
                    tidy = ClearStatus(f"status:{key}", order.user, order.place)
                    await self._services.queue.submit(tidy)

    async def command(self, body: Json) -> None:
        request = Command(
            key=f"command:{body['trigger_id']}",
            user=body["user_id"],
            place=ThreadRef(body["channel_id"]),
            text=self._services.redact(body.get("text", "").strip()),
            reply_url=body["response_url"],
        )
        await self._services.queue.submit(request)

    async def click(self, body: Json) -> None:
        action, container = body["actions"][0], body["container"]
        if action["action_id"] not in self._button_kinds:
            return
        on_whisper = bool(container.get("is_ephemeral"))
        request = Click(
            key=f"click:{body['user']['id']}:{action['action_ts']}",
            action=action["action_id"],
            user=body["user"]["id"],
            place=ThreadRef(container.get("channel_id", ""), container.get("thread_ts", "")),
            value=(action.get("selected_option") or action).get("value", ""),
            on_whisper=on_whisper,
            reply_url=body["response_url"] if on_whisper else "",
        )
        await self._services.queue.submit(request)

    async def shortcut(self, api: SlackApi, body: Json) -> None:
        view = ask_modal.modal(body, self._services.redact)
        try:
            async with asyncio.timeout(MODAL_SECONDS):
                await api.once("views.open", trigger_id=body["trigger_id"], view=view)
        except (ChatRefused, ChatUnavailable, TimeoutError):
            with suppress(ChatUnavailable):
                await api.post_to_url(body["response_url"], json={"text": NO_MODAL})

    async def submission(self, body: Json) -> None:
        await self._services.queue.submit(ask_modal.submitted(body, self._services.redact))

    async def _said(self, event: Json, *, shared: bool) -> None:
        if not _is_human(event) or event["user"] == self._me.user:
            return
        text, channel = event.get("text", ""), event["channel"]
        key, parts = question_key(channel, event["ts"]), _parts(event)
        if (key, parts) in self._admitted and "edited" not in event:
            return
        place = ThreadRef(channel, event.get("thread_ts") or event["ts"])
        addressed = self._is_addressed(event, text)
        if _STOP.fullmatch(self._mention.sub("", text).strip(" ,:\n")):
            if addressed or "thread_ts" in event:
                # Said outside any thread, it means everything of theirs in the channel.
                scope = ThreadRef(channel, event.get("thread_ts", ""))
                order = Request(key, event["user"], scope)
                await self._canceller.stop_said(order, addressed=addressed)
        elif addressed or await self._may_follow_up(text, place):
            question = self._question(event, addressed=addressed, shared=shared)
            is_edit = addressed and "edited" in event
            if await self._services.admission.admit_message(question, parts, is_edit=is_edit):
                order = Request(f"replaced:{key}", event["user"], place)
                await self._canceller.halt(order, WITHDRAWN, lambda work: work.turn == key)
            self._admitted.append((key, parts))

    async def _changed(self, event: Json, old: Json, new: Json, *, shared: bool) -> None:
        if new.get("user") == self._me.user or not is_reworded(old, new):
            return
        channel, text = event["channel"], new.get("text", "")
        message = new | {"type": "message", "channel": channel}
        addressed = self._is_addressed(event, text)
        edited = self._question(message, addressed=addressed, shared=shared)
        await self._services.admission.note_edit(edited, event["event_ts"])
        if addressed and not self._is_addressed(event, old.get("text", "")):
            await self._said({"edited": {}} | message, shared=shared)

    def _question(self, event: Json, *, addressed: bool, shared: bool) -> Question:
        channel, ts = event["channel"], event["ts"]
        key, place = question_key(channel, ts), ThreadRef(channel, event.get("thread_ts") or ts)
        return Question(
            key,
            event.get("user", ""),
            place,
            turn=key,
            text=self._services.redact(content(event)),
            ts=ts,
            is_addressed=addressed,
            shared=shared,
            files=tuple(self._file(file) for file in files(event)),
            unfurled=tuple(unfurled(event)),
            viewing=_viewing(event),
        )

    def _file(self, file: Json) -> Json:
        kept = {key: file[key] for key in _OF_A_FILE if key in file}
        return {k: self._services.redact(v) if isinstance(v, str) else v for k, v in kept.items()}

    async def _may_follow_up(self, text: str, place: ThreadRef) -> bool:
        offered = any(channel.follow_ups for channel in self._services.manifest.channels.values())
        if not offered or _ADDRESSES_SOMEONE.search(text):
            return False
        return await self._services.store.seen.has_answered(place)

    async def _deleted(self, event: Json, ts: str) -> None:
        was, place = event.get("previous_message", {}), ThreadRef(event["channel"])
        key, user = question_key(place.channel, ts), was.get("user", "")
        keys = key, second_key(key)
        if self._is_addressed(event, was.get("text", "")):
            # The question itself may still be on its way, as a retry.
            for each in keys:
                await self._services.store.journal.tombstone(Request(each, user, place))
        await self._services.store.seen.remove_message(f"{place.channel}:{ts}")
        for each in keys:
            await self._canceller.withdraw(Request(f"deleted:{each}", user, place), each)

    def _is_addressed(self, event: Json, text: str) -> bool:
        is_direct = event["type"] == "app_mention" or event.get("channel_type") == "im"
        return is_direct or bool(self._mention.search(text))


def _viewing(event: Json) -> str:
    """What is open beside a direct message: a message as "channel:ts", or else "channel:"."""
    opened = ""
    for entity in (event.get("app_context") or {}).get("entities") or ():
        match entity:
            case {"value": {"channel_id": channel, "message_ts": ts}}:
                return f"{channel}:{ts}"
            case {"type": "slack#/types/channel_id", "value": str(channel)}:
                opened = opened or str(ThreadRef(channel))
    return opened


def _parts(event: Json) -> frozenset[str]:
    """What a message has besides its text. One of a mention's two events may lack any of it."""
    parts = {
        "files": files(event),
        "attachments": without_previews(event)["attachments"],
        "blocks": any(block.get("type") != "rich_text" for block in event.get("blocks") or ()),
    }
    return frozenset(name for name, present in parts.items() if present)


def _is_human(event: Json) -> bool:
    return (
        event.get("subtype") in _SAID_BY_A_PERSON
        and not event.get("bot_id")
        and event.get("user") not in (None, *SYSTEM_USERS)
    )
