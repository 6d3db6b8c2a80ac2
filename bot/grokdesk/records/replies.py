"""What a reply shows besides the model's words."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from grokdesk.records.calls import Call, Citation


@dataclass(frozen=True)
class Step:
    """The progress of a tool or an action, shown in a reply."""

    id: str
    name: str
    state: Literal["running", "done", "failed"]
    title: str = ""  # if its name does not make one


@dataclass(frozen=True)
class Figure:
    """A chart to show in a thread."""

    kind: Literal["bar", "line", "pie"]
    title: str
    labels: tuple[str, ...]
    series: tuple[tuple[str, tuple[float | None, ...]], ...]  # a name, and a value for each label
    alt_text: str


@dataclass(frozen=True)
class Button:
    """A button. Pressing it journals a Click with this action and value."""

    label: str
    action: str
    value: str
    style: Literal["primary", "danger"] | None = None
    confirm: str = ""  # a question that names what cannot be undone; only a yes sends the click


@dataclass(frozen=True)
class Notice:
    """A message written by our code, not by the model. It is shown as plain text."""

    text: str
    buttons: tuple[Button, ...] = ()
    times: tuple[float, ...] = ()  # written in the text with `utc`; each reader sees their own zone
    limit: str = field(default="", compare=False)  # the scope of the Meter that it says is reached


def utc(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%-d %B %Y at %H:%M} UTC"


@dataclass(frozen=True)
class Footer:
    """What our code adds under an answer."""

    notice: Notice | None = None
    tools_used: tuple[str, ...] = ()
    calls: tuple[Call, ...] = ()
    remarks: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    citations: tuple[Citation, ...] = ()
    answers: str = ""  # the turn's key, if the reply is its finished answer
