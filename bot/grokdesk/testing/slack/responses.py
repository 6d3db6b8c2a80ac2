"""Answers to a command or a click: in the ack's body, or through its response_url."""

from dataclasses import dataclass

from . import chat, events
from .limits import Refusal, flag
from .message import Message
from .render import Json
from .workspace import Conversation, User, Workspace


@dataclass
class Responder:
    slack: Workspace
    user: User
    conversation: Conversation
    original: Message | None = None  # the message that was clicked
    uses_left: int = 5

    def use_url(self, body: Json) -> None:
        if not self.uses_left:
            raise Refusal("used_url")
        self.uses_left -= 1
        self.respond(body)

    def respond(self, body: Json) -> None:
        deletes, replaces = flag(body.get("delete_original")), flag(body.get("replace_original"))
        if self.original and (deletes or replaces):
            self._change(self.original, None if deletes else body)
        else:
            public = body.get("response_type") == "in_channel"
            chat.post(
                self.slack, self.conversation, body, only_for=None if public else self.user.id
            )

    def _change(self, original: Message, replacement: Json | None) -> None:
        if original.deleted:
            raise Refusal("message_not_found")
        if replacement:
            chat.rewrite(self.slack, original, replacement)
        elif original.seen_only_by:
            self.slack.remove_message(original)
        else:
            self.slack.echo(self.conversation, events.delete(self.slack, original))
