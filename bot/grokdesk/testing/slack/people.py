"""What people do in Slack. Each returns once the bot has acknowledged it."""

import html
import textwrap
from typing import Any

from . import events
from .delivery import Courier, Kind
from .inputs import Modal
from .message import File, Message
from .reading import describe_user
from .render import Json
from .responses import Responder
from .workspace import Conversation, User


class People(Courier):
    """A workspace with people at their keyboards."""

    def __init__(self, **ids: str) -> None:
        super().__init__(**ids)
        self.subscriptions: set[str] | None = None  # the app's events; None is all of them
        self.announces_changes = True  # if not, changes to people and groups go unheard
        self._announced_groups: dict[str, tuple[str, set[str]]] = {}
        self._contexts: dict[str, Json] = {}
        self._responders: dict[str, Responder] = {}

    async def announce_changes(self) -> None:
        """Send the events for changes made to people and groups. Whatever anyone does next will."""
        users = list(self.changed_users)
        self.changed_users.clear()
        before = self._announced_groups
        self._announced_groups = {g.id: (g.handle, set(g.members)) for g in self.groups.values()}
        if not self.announces_changes:
            return
        for user in users:
            await self._tell("user_change", user=describe_user(self, user))
        for group, (handle, members) in self._announced_groups.items():
            if before.get(group) != (handle, members):
                subteam = {"id": group, "handle": handle, "users": sorted(members)}
                name = "subteam_updated" if group in before else "subteam_created"
                await self._tell(name, subteam=subteam)

    async def hire(self, name: str, **traits: Any) -> User:
        """`add_user`, with Slack's event."""
        user = self.add_user(name, **traits)
        await self._tell("team_join", user=describe_user(self, user))
        return user

    async def create_channel(self, name: str, **traits: Any) -> Conversation:
        """`add_channel`, with Slack's events. An app hears of a private one only by joining."""
        channel = self.add_channel(name, **traits)
        if not channel.private:
            await self._tell("channel_created", channel={"id": channel.id, "name": name})
        if self.bot.id in channel.members:
            await self.join(self.bot, channel)
        return channel

    async def rename(self, channel: Conversation, name: str) -> None:
        channel.name = name
        if not channel.private or self.bot.id in channel.members:
            await self._tell(f"{channel.kind}_rename", channel={"id": channel.id, "name": name})

    async def make_private(self, channel: Conversation, by: User) -> None:
        channel.private = True
        words = "made this channel *private*."
        await self.say(by, channel, words, subtype="channel_convert_to_private")

    async def delete_channel(self, channel: Conversation) -> None:
        del self.conversations[channel.id]
        if not channel.private or self.bot.id in channel.members:
            await self._tell(f"{channel.kind}_deleted", channel=channel.id)

    async def share(self, channel: Conversation) -> None:
        channel.shared = True
        await self._announce(channel, {"type": "channel_shared"})

    async def join(self, user: User, channel: Conversation) -> None:
        channel.members.add(user.id)
        await self._announce(channel, {"type": "member_joined_channel", "user": user.id})

    async def leave(self, user: User, channel: Conversation) -> None:
        channel.members.remove(user.id)
        if user is self.bot:
            await self._tell(f"{channel.kind}_left", channel=channel.id)
        await self._announce(channel, {"type": "member_left_channel", "user": user.id})

    async def say(
        self,
        user: User,
        conversation: Conversation,
        text: str,
        *,
        thread: str | None = None,
        ts: str | None = None,
        **extra: Any,
    ) -> Message:
        """Post raw Slack text, such as "<@UBOT> hi". `extra` adds fields to the event."""
        blocks = extra.pop("blocks", [])
        message = self.add_message(
            user, conversation, text, ts=ts, thread=thread, blocks=blocks, extra=extra
        )
        event = message.to_json()
        if conversation.partner and user.id in self._contexts:
            event = {"app_context": self._contexts[user.id]} | event
        await self._announce(conversation, event)
        await self._announce_mention(conversation, message)
        return message

    async def app_says(
        self, name: str, conversation: Conversation, text: str = "", **extra: Any
    ) -> Message:
        """Post as another app, such as a monitor. `extra` is as for `say`."""
        app = self.app(name)
        profile: Json = {"bot_id": f"B{app.id[1:]}", "bot_profile": {"name": name}}
        return await self.say(app, conversation, text, **profile | extra)

    def app(self, name: str) -> User:
        """Another app's bot user, which is installed on first use."""
        known = (user for user in self.users.values() if user.is_bot and user.name == name)
        if (app := next(known, None)) is None:
            app = User(self.new_id("U"), name, self.team_id, is_bot=True)
            self.users[app.id] = app
        return app

    async def react(self, user: User, message: Message, emoji: str) -> None:
        conversation = self.conversations[message.conversation]
        if self.bot.id in conversation.members and self._is_subscribed("reaction_added"):
            event = {
                "type": "reaction_added",
                "user": user.id,
                "reaction": emoji,
                "item": {"type": "message", "channel": conversation.id, "ts": message.ts},
                "item_user": message.user,
                "event_ts": self.new_ts(),
            }
            shared = {"is_ext_shared_channel": conversation.shared}
            payload = events.workspace_callback(self, event) | shared
            await self._deliver_until_acknowledged("events_api", payload)

    async def view(self, user: User, opened: Message | Conversation) -> None:
        """Open a message or a channel beside the direct message with the bot."""
        entity: Json
        if isinstance(opened, Message):
            value = {"message_ts": opened.ts, "channel_id": opened.conversation}
            entity = {"type": "slack#/types/message_context", "value": value}
        else:
            entity = {"type": "slack#/types/channel_id", "value": opened.id}
        context = self._contexts[user.id] = {"entities": [entity | {"team_id": self.team_id}]}
        event = {"type": "app_context_changed", "user": user.id, "context": context}
        await self._announce(self.dm(user), event)

    def add_file(self, name: str, content: bytes) -> File:
        """A file that someone has uploaded, to put in a message's `files`."""
        file = File(self.new_id("F"), name, name, content)
        file.url = f"{self.url}/files-pri/{self.team_id}-{file.id}/download/file"
        self.files[file.id] = file
        return file

    def add_clip(self, content: bytes, seconds: float, transcript: str | None = None) -> File:
        """A voice clip. With a transcript, Slack has finished transcribing it."""
        clip = self.add_file("audio_message.m4a", content)
        clip.details = {
            "subtype": "slack_audio",
            "mimetype": "audio/mp4",
            "duration_ms": int(seconds * 1000),
            "transcription": {"status": "processing"},
        }
        if transcript is not None:
            lines = (html.escape(line, quote=False) for line in textwrap.wrap(transcript))
            cues = "".join(f"\n00:00.000 --> 00:01.000\n- {line}\n" for line in lines)
            preview = {"content": transcript[:100], "has_more": len(transcript) > 100}
            clip.details["transcription"] = {"status": "complete", "preview": preview}
            clip.details["vtt"] = self.add_file("file.vtt", f"WEBVTT\n{cues}".encode()).url
        return clip

    async def edit(self, message: Message, text: str) -> None:
        conversation = self.conversations[message.conversation]
        previous = message.to_json()
        message.raw_text, message.blocks = text, []
        message.extra["edited"] = {"user": message.user, "ts": self.new_ts()}
        await self._announce(conversation, events.message_changed(self, message, previous))
        await self._announce_mention(conversation, message)

    async def delete(self, message: Message) -> None:
        await self._announce(self.conversations[message.conversation], events.delete(self, message))

    async def command(self, user: User, conversation: Conversation, text: str) -> None:
        """Type `/grok <text>`."""
        responder = Responder(self, user, conversation)
        payload = events.command(self, user, conversation, text) | self._response_url(responder)
        ack = await self._deliver_until_acknowledged("slash_commands", payload)
        if ack.get("response_type") == "in_channel":
            self.add_message(user, conversation, f"/grok {text}")
        if ack.get("text") or ack.get("blocks"):
            responder.respond(ack)

    async def click(
        self, user: User, label: str | Json, on: Message, *, confirm: bool = True
    ) -> None:
        """Click a button by its label, or an element saved earlier with `Message.button`."""
        conversation = self.conversations[on.conversation]
        element = on.button(label) if isinstance(label, str) else label
        if "confirm" in element and not confirm:  # they say no in Slack's own dialog
            return
        payload = (
            events.block_actions(self, user, element)
            | events.clicked_message(on, conversation)
            | self._response_url(Responder(self, user, conversation, on))
        )
        await self._deliver_until_acknowledged("interactive", payload)

    async def shortcut(self, user: User, callback_id: str, on: Message) -> None:
        """Choose a message's shortcut. A modal that it opens is in `modals`, by the user's id."""
        conversation = self.conversations[on.conversation]
        payload = events.interaction(self, user, "message_action") | {
            "callback_id": callback_id,
            "action_ts": self.new_ts(),
            "channel": {"id": conversation.id, "name": conversation.name},
            "message_ts": on.ts,
            "message": on.to_json(),
            **self.response_url(user, conversation),
        }
        await self._deliver_until_acknowledged("interactive", payload)

    async def submit(self, user: User, /, **typed: Any) -> dict[str, str]:
        """Submit the person's open modal, with a value for each input to change, by block id.

        Returns the errors that it shows. With any, it stays open and keeps what was typed.
        """
        view = self.modals[user.id]
        modal = Modal(view)
        values, errors = modal.filled(typed)
        view = {k: v for k, v in view.items() if k != "errors"} | {"state": {"values": values}}
        if not errors:
            payload = events.interaction(self, user, "view_submission") | {"view": view}
            ack = await self._deliver_until_acknowledged("interactive", payload)
            errors = ack["errors"] if ack.get("response_action") == "errors" else {}
            if unknown := errors.keys() - modal.inputs.keys():
                raise AssertionError(f"Slack cannot show an error for {unknown}: no such input")
        if errors:
            self.modals[user.id] = view | {"errors": errors}
        else:
            self.modals.pop(user.id, None)
        self.changed()
        return errors

    async def press_stop(self, user: User, conversation: Conversation, thread: str) -> None:
        halted = [message for message in conversation.thread(thread) if message.streaming]
        for message in halted:
            self.close_stream(message, "stopped_by_user")
        event = {
            "type": "agent_session_stopped",
            "user": user.id,
            "thread_ts": thread,
            "streaming_message_ts": [message.ts for message in halted],
        }
        await self._announce(conversation, event)

    async def open_home(self, user: User, tab: str = "home") -> None:
        event = {"type": "app_home_opened", "user": user.id, "tab": tab}
        await self._announce(self.dm(user), event)

    async def use_home(
        self, user: User, element: str | Json, selected: str | None = None, *, confirm: bool = True
    ) -> None:
        """Click a button on the home tab, or choose the `selected` value in one of its menus."""
        home = self.homes[user.id]
        control = home.button(element) if isinstance(element, str) else element
        if "confirm" in control and not confirm:
            return
        view_id = f"V{user.id}"
        payload = events.block_actions(self, user, control, selected) | {
            "container": {"type": "view", "view_id": view_id},
            "view": {"id": view_id, "type": "home", "team_id": self.team_id, "blocks": home.blocks},
        }
        await self._deliver_until_acknowledged("interactive", payload)

    def response_url(self, user: User, conversation: Conversation) -> Json:
        """The field that lets the bot reply to a command that was made elsewhere."""
        return self._response_url(Responder(self, user, conversation))

    async def _announce(self, conversation: Conversation, event: Json) -> None:
        self.changed()
        if not self._is_subscribed("app_context_changed"):
            event = {name: value for name, value in event.items() if name != "app_context"}
        name = event["type"]
        if name == "message":
            name += {"im": ".im", "group": ".groups", "channel": ".channels"}[conversation.kind]
        if self.bot.id in conversation.members and self._is_subscribed(name):
            payload = events.callback(self, event, conversation)
            await self._deliver_until_acknowledged("events_api", payload)

    async def _tell(self, name: str, **fields: Any) -> None:
        if self._is_subscribed(name):
            event = {"type": name, "event_ts": self.new_ts(), **fields}
            payload = events.workspace_callback(self, event)
            await super()._deliver_until_acknowledged("events_api", payload)

    async def _deliver_until_acknowledged(self, kind: Kind, payload: Json) -> Json:
        await self.announce_changes()
        return await super()._deliver_until_acknowledged(kind, payload)

    def _is_subscribed(self, event: str) -> bool:
        return self.subscriptions is None or event in self.subscriptions

    async def _announce_mention(self, conversation: Conversation, message: Message) -> None:
        mentions = (f"<@{self.bot.id}>", f"<@{self.bot.id}|")
        # A message can be deleted while its first event awaits an ack.
        if message.deleted or conversation.partner:
            return
        if any(mention in message.raw_text for mention in mentions):
            await self._announce(conversation, message.to_json() | {"type": "app_mention"})

    def _response_url(self, responder: Responder) -> Json:
        key = self.new_id("R")
        self._responders[key] = responder
        return {"response_url": f"{self.url}/respond/{self.ticket}/{key}"}
