"""Messages and home tabs: as a person sees them, and as the API returns them."""

import copy
import mimetypes
from dataclasses import dataclass, field
from xml.sax.saxutils import unescape

from . import render
from .render import Json


@dataclass
class File:
    id: str
    name: str
    title: str
    content: bytes = field(default=b"", repr=False)
    url: str = ""  # where to download it
    alt_text: str = ""
    details: Json = field(default_factory=dict)  # more of its fields, such as a voice clip's

    def to_json(self) -> Json:
        return {
            "id": self.id,
            "name": self.name,
            "title": self.title,
            **({"alt_txt": self.alt_text} if self.alt_text else {}),
            "size": len(self.content),
            "mimetype": mimetypes.guess_type(self.name)[0] or "application/octet-stream",
            "url_private_download": self.url,
            "permalink": f"https://example.slack.com/files/{self.id}",
        } | self.details


@dataclass
class Task:
    """A task card in a streamed message."""

    title: str = ""
    status: str = "pending"
    details: str = ""
    output: str = ""


@dataclass
class Stream:
    mode: str | None = None  # "chunks" or "markdown_text", whichever came first
    size: int = 0
    closed_with: str | None = None  # the error that further writes get


@dataclass(eq=False, repr=False, kw_only=True)
class Surface:
    """Anything made of blocks: a message or a home tab."""

    blocks: list[Json] = field(default_factory=list)
    raw_text: str = ""  # the top-level `text`, as sent

    @property
    def text(self) -> str:
        """All that a person would read, in order."""
        return render.joined("\n", self.blocks) if self.blocks else unescape(self.raw_text)

    @property
    def markdown(self) -> str:
        return "".join(block["text"] for block in self.blocks if block["type"] == "markdown")

    @property
    def pings(self) -> list[str]:
        """The groups that Slack would notify, such as "here" or "subteam^S1"."""
        return render.group_pings(self.raw_text, self.blocks)

    @property
    def controls(self) -> list[Json]:
        """Copies of the interactive elements, which stay usable after the blocks change."""
        return [
            {"action_id": f"a{position}", "block_id": block.get("block_id", f"b{index}")}
            | copy.deepcopy(element)
            for index, block in enumerate(self.blocks)
            for position, element in enumerate(render.controls(block))
        ]

    @property
    def buttons(self) -> list[str]:
        return [each["text"]["text"] for each in self.controls if each["type"] == "button"]

    @property
    def thumbs(self) -> dict[str, Json]:
        """Its feedback buttons, as "up" and "down", in the form that `click` takes."""
        return {
            name: {"type": node["type"], "action_id": node["action_id"], "block_id": "thumbs"}
            | node[side]
            for node in render.nodes(self.blocks)
            if node.get("type") == "feedback_buttons"
            for name, side in (("up", "positive_button"), ("down", "negative_button"))
        }

    def button(self, label: str) -> Json:
        for each in self.controls:
            if each["type"] == "button" and each["text"]["text"] == label:
                return each
        raise LookupError(f"No {label!r} button on {self!r}")

    def __repr__(self) -> str:
        return f"<{self.text[:300]!r} buttons={self.buttons}>"


@dataclass(eq=False, repr=False, kw_only=True)
class Message(Surface):
    ts: str
    conversation: str  # its id
    user: str  # the author's id
    thread: str | None = None  # the root's ts, on a reply
    is_bot: bool = False
    seen_only_by: str | None = None  # a user's id, on an ephemeral message
    metadata: Json | None = None
    files: list[File] = field(default_factory=list)
    reactions: list[str] = field(default_factory=list)  # the names of the bot's own
    tasks: dict[str, Task] = field(default_factory=dict)
    stream: Stream | None = None
    unfurls: bool = False
    deleted: bool = False
    extra: Json = field(default_factory=dict)  # further fields of its JSON

    @property
    def was_streamed(self) -> bool:
        return self.stream is not None

    @property
    def streaming(self) -> bool:
        return self.stream is not None and self.stream.closed_with is None

    def close_stream(self, error: str = "message_not_in_streaming_state") -> None:
        if self.stream is not None:
            self.stream.closed_with = error
        for task in self.tasks.values():
            if task.status == "in_progress":
                task.status = "error"

    def to_json(self, *, with_metadata: bool = False) -> Json:
        if self.deleted:
            return {
                "type": "message",
                "subtype": "tombstone",
                "text": "This message was deleted.",
                "user": "USLACKBOT",
                "hidden": True,
                "ts": self.ts,
                "thread_ts": self.ts,
            }
        optional = {
            "thread_ts": self.thread,
            "blocks": [_as_stored(block) for block in self.blocks],
            "files": [file.to_json() for file in self.files],
            "metadata": with_metadata and self.metadata,
        }
        text = self.raw_text or self.markdown
        return (
            {"type": "message", "ts": self.ts, "user": self.user, "text": text}
            | {name: value for name, value in optional.items() if value}
            | self.extra
        )

    def __repr__(self) -> str:
        marks = {
            f"in {self.thread}": self.thread,
            "streaming": self.streaming,
            "deleted": self.deleted,
            f"files={[file.name for file in self.files]}": self.files,
            f"buttons={self.buttons}": self.buttons,
        }
        shown = "".join(f" {mark}" for mark, applies in marks.items() if applies)
        return f"<{self.ts} {self.user}: {self.text[:300]!r}{shown}>"


def _as_stored(block: Json) -> Json:
    """Slack never gives a markdown block back: it keeps rich text."""
    if block["type"] != "markdown":
        return block
    section = {"type": "rich_text_section", "elements": [{"type": "text", "text": block["text"]}]}
    return {"type": "rich_text", "elements": [section]}
