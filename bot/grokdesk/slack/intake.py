"""Turns what Slack sends into journaled requests. Slack is acknowledged only afterwards."""

import asyncio
import re
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from grokdesk.agent.admission import Admission
from grokdesk.agent.canceller import TurnCanceller
from grokdesk.agent.store.threads import SeenMessages, second_key
from grokdesk.agent.turn import WITHDRAWN, Turns, Within
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import ChatRefused, ChatUnavailable
from grokdesk.ports import Queue
from grokdesk.records import Click, Command, Json, Question, Request, ThreadRef
from grokdesk.runtime.http import Status
from grokdesk.runtime.queue import Journal
from grokdesk.slack import ask_modal
from grokdesk.slack.api import SlackApi
from grokdesk.slack.app_manifest import DIRECTORY_EVENTS, GROUP_EVENTS
from grokdesk.slack.channel_events import (
    PRIVACY_NOTICES,
    ChannelEvent,
    ChannelListener,
    MessageChanged,
    MessagePosted,
    channel_event,
)
from grokdesk.slack.directory import SYSTEM_USERS, SlackDirectory
from grokdesk.slack.forms import Forms
from grokdesk.slack.identity import Identity
from grokdesk.slack.interceptors import Interceptor, Typed
from grokdesk.slack.markup import content, files, is_reworded, mentioned, unfurled, without_previews

MAX_RECENT_MESSAGES = 100  # spares a transaction; the journal catches any older copy
DEDUPLICATION_SECONDS = 86_400  # the journal keeps a question's key at least this long
MODAL_SECONDS = 2.5  # its trigger and the ack both have 3
NO_MODAL = "Slack did not let me open the form. Try again, or mention me in the thread."

_HUMAN_SUBTYPES = {None, "file_share", "thread_broadcast", "me_message"}
_STOP = re.compile(r"(please )?stop( please)?[.!]*", re.IGNORECASE)
_ADDRESSES_SOMEONE = re.compile(r"<(@|!(here|channel|everyone|subteam))")
_FILE_FIELDS = (
    *("id", "name", "title", "mimetype", "filetype", "size", "mode", "file_access"),
    *("is_external", "url_private", "url_private_download"),
)


class OpenHome(Request, kind="home"):
    """Draw someone's App Home."""


class ClearStatus(Request, kind="clear_status"):
    """Clear the status that a click on Slack's stop button leaves behind."""


def question_key(channel: str, ts: str) -> str:
    """The key that a mention's two events, and any retries of them, have in common."""
    return f"message:{channel}:{ts}"


def kept_file(file: Json, redact: Callable[[str], str]) -> Json:
    """What the journal keeps of a message's file."""
    kept = {key: file[key] for key in _FILE_FIELDS if key in file}
    return {k: redact(v) if isinstance(v, str) else v for k, v in kept.items()}


def except_questions(listener: ChannelListener, me: Identity) -> ChannelListener:
    """Keep from a listener the posts and edits that the bot answers anyway, or wrote itself."""

    async def listen(event: ChannelEvent) -> None:
        if isinstance(event, MessagePosted | MessageChanged):
            raw = event.message
            is_own = raw.get("user") == me.user or raw.get("bot_id") == me.bot
            is_mention = is_human(raw) and me.user in mentioned(raw.get("text") or "")[0]
            if event.is_direct or is_own or is_mention:
                return
        await listener(event)

    return listen


class Intake:
    def __init__(
        self,
        api: SlackApi,
        me: Identity,
        db: Database,
        manifest_file: ManifestFile,
        queue: Queue,
        admission: Admission,
        canceller: TurnCanceller,
        directory: SlackDirectory,
        buttons: Collection[str],
        forms: Forms,
        listeners: Sequence[ChannelListener],
        interceptors: Sequence[Interceptor],
        status: Status,
    ) -> None:
        self._api = api
        self._journal = Journal(db)
        self._seen = SeenMessages(db)
        self._turns = Turns(db)
        self._manifest_file = manifest_file
        self._queue = queue
        self._admission = admission
        self._canceller = canceller
        self._directory = directory
        self._me = me
        self._mention = re.compile(rf"<@{me.user}(\|[^>]*)?>")
        self._buttons = buttons
        self.forms = forms
        self._listeners = listeners
        self._interceptors = interceptors
        self._status = status
        self._admitted = deque[tuple[str, frozenset[str]]](maxlen=MAX_RECENT_MESSAGES)

    async def event(self, body: Json) -> None:
        try:
            if (typed := self._typed(body["event"])) and await self._is_intercepted(typed):
                return
            await self._on_event(body)
            if happened := channel_event(body, self._me.user):
                for listener in self._listeners:
                    await listener(happened)
        except Exception:
            self._status.note_failed_delivery()
            raise

    def _typed(self, event: Json) -> Typed | None:
        """What a person wrote, if the event is a new message or a reworded one."""
        if not self._interceptors or event["type"] not in ("message", "app_mention"):
            return None
        raw = event.get("message", event)
        if "ts" not in raw or not is_human(raw) or raw["user"] == self._me.user:
            return None
        if "previous_message" in event and not is_reworded(event["previous_message"], raw):
            return None
        channel, ts, text = event["channel"], raw["ts"], raw.get("text") or ""
        key = f"typed:{channel}:{raw.get('edited', {}).get('ts', ts)}"
        source = Request(key, raw["user"], ThreadRef(channel, raw.get("thread_ts") or ts))
        return Typed(source, self._mention.sub("", text), self._is_addressed(event, text), ts)

    async def _is_intercepted(self, typed: Typed) -> bool:
        for each in self._interceptors:
            if each.hint.search(typed.text) and (request := await each.take(typed)):
                if typed.ts:
                    await self._seen.withhold(request.place.channel, typed.ts)
                await self._queue.submit(request)
                return True
        return False

    async def _on_event(self, body: Json) -> None:
        event, shared = body["event"], bool(body.get("is_ext_shared_channel"))
        match event:
            case {"type": "message", "subtype": "message_deleted", "deleted_ts": ts}:
                await self._on_delete(event, ts)
            case {"type": "message", "message": {"subtype": "tombstone", "ts": ts}}:
                await self._on_delete(event, ts)
            case {"subtype": "message_changed", "message": new, "previous_message": old}:
                await self._on_edit(event, old, new, shared=shared)
            case {"type": "message", "subtype": subtype} if subtype in PRIVACY_NOTICES:
                await self._directory.apply(event)
            case {"type": "message" | "app_mention", "user": _, "ts": ts}:
                # For an old message, message_changed decides: only it has the earlier text.
                edited_at = float(event.get("edited", {}).get("ts", ts))
                if edited_at - float(ts) < DEDUPLICATION_SECONDS:
                    await self._on_message(event, shared=shared)
            case {"type": name} if name in DIRECTORY_EVENTS or name in GROUP_EVENTS:
                await self._directory.apply(event)
            case {"type": "app_home_opened", "tab": "home", "user": user, "event_ts": ts}:
                await self._queue.submit(OpenHome(f"home:{user}:{ts}", user, ThreadRef("")))
            case {"type": "agent_session_stopped", "channel": channel, "thread_ts": thread}:
                key = f"stop:{channel}:{event['event_ts']}"
                order = Request(key, event["user"], ThreadRef(channel, thread))
                was_running = await self._turns.running_in(order.place)
                await self._canceller.stop(order, anyones=True)
                if not was_running:
                    tidy = ClearStatus(f"status:{key}", order.user, order.place)
                    await self._queue.submit(tidy)

    async def command(self, body: Json) -> None:
        request = Command(
            key=f"command:{body['trigger_id']}",
            user=body["user_id"],
            place=ThreadRef(body["channel_id"]),
            text=self._redact(body.get("text", "").strip()),
            reply_url=body["response_url"],
        )
        if not await self._is_intercepted(Typed(request, request.text)):
            await self._queue.submit(request)

    async def click(self, body: Json) -> None:
        action, container = body["actions"][0], body["container"]
        opens_form = action["action_id"] in self.forms.handlers
        if not opens_form and action["action_id"] not in self._buttons:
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
        if request.action in self._buttons:  # first, so that it counts even if no form opens
            await self._queue.submit(request)
        if opens_form:
            await self.forms.open(request, body["trigger_id"])

    async def shortcut(self, body: Json) -> None:
        view = ask_modal.modal(body, self._redact)
        try:
            async with asyncio.timeout(MODAL_SECONDS):
                await self._api.once("views.open", trigger_id=body["trigger_id"], view=view)
        except (ChatRefused, ChatUnavailable, TimeoutError):
            with suppress(ChatUnavailable):
                await self._api.post_to_url(body["response_url"], json={"text": NO_MODAL})

    async def submission(self, body: Json) -> None:
        await self._queue.submit(ask_modal.submitted(body, self._redact))

    async def _on_message(self, event: Json, *, shared: bool) -> None:
        if not is_human(event) or event["user"] == self._me.user:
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
            self._directory.note_request(question)
            is_edit = addressed and "edited" in event
            if await self._admission.admit_message(question, parts, is_edit=is_edit):
                order = Request(f"replaced:{key}", event["user"], place)
                await self._canceller.cancel(
                    order, WITHDRAWN, lambda work: work.turn == key, Within(turn=key)
                )
            self._admitted.append((key, parts))

    async def _on_edit(self, event: Json, old: Json, new: Json, *, shared: bool) -> None:
        if new.get("user") == self._me.user or not is_reworded(old, new):
            return
        channel, text = event["channel"], new.get("text", "")
        message = new | {"type": "message", "channel": channel}
        addressed = self._is_addressed(event, text)
        edited = self._question(message, addressed=addressed, shared=shared)
        await self._admission.note_edit(edited, event["event_ts"])
        if addressed and not self._is_addressed(event, old.get("text", "")):
            await self._on_message({"edited": {}} | message, shared=shared)

    def _question(self, event: Json, *, addressed: bool, shared: bool) -> Question:
        channel, ts = event["channel"], event["ts"]
        key, place = question_key(channel, ts), ThreadRef(channel, event.get("thread_ts") or ts)
        return Question(
            key,
            event.get("user", ""),
            place,
            turn=key,
            text=self._redact(content(event)),
            ts=ts,
            is_addressed=addressed,
            shared=shared,
            is_dm=event.get("channel_type") == "im",
            files=tuple(kept_file(file, self._redact) for file in files(event)),
            unfurled=tuple(unfurled(event)),
            viewing=_viewing(event),
        )

    def _redact(self, text: str) -> str:
        return self._manifest_file.secrets.redact(text)

    async def _may_follow_up(self, text: str, place: ThreadRef) -> bool:
        channels = self._manifest_file.current.channels.values()
        offered = any(channel.follow_ups for channel in channels)
        if not offered or _ADDRESSES_SOMEONE.search(text):
            return False
        return await self._seen.has_answered(place)

    async def _on_delete(self, event: Json, ts: str) -> None:
        was, place = event.get("previous_message", {}), ThreadRef(event["channel"])
        key, user = question_key(place.channel, ts), was.get("user", "")
        keys = key, second_key(key)
        if self._is_addressed(event, was.get("text", "")):
            # The question itself may still be on its way, as a retry.
            for each in keys:
                await self._journal.tombstone(Request(each, user, place))
        await self._seen.remove_message(f"{place.channel}:{ts}")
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


def is_human(event: Json) -> bool:
    return (
        event.get("subtype") in _HUMAN_SUBTYPES
        and not event.get("bot_id")
        and event.get("user") not in (None, *SYSTEM_USERS)
    )
