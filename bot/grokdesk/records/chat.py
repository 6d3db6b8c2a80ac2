"""What the bot reads in the chat, and what code says there."""

from dataclasses import dataclass
from typing import Literal

from grokdesk.records.work import Call


@dataclass(frozen=True)
class Excerpt:
    """Part of a conversation's history."""

    summary: str  # what was read, and what was left out
    text: str
    sources: frozenset[str] = frozenset()  # the erasures that must reach a copy of it


@dataclass(frozen=True)
class Button:
    """A click is journaled as a request of this kind, with the value as its text."""

    label: str
    kind: str
    value: str
    style: Literal["primary", "danger"] | None = None
    confirm: str = ""  # a question that names what cannot be undone; only a yes sends the click


@dataclass(frozen=True)
class Notice:
    """Words that code, not the model, says to people. They are shown as plain text."""

    text: str
    buttons: tuple[Button, ...] = ()


@dataclass(frozen=True)
class Footer:
    """What code adds under an answer."""

    notice: Notice | None = None
    tools_used: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
    remarks: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
