"""The hook by which a feature takes a message or command before it is stored."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from grokdesk.records import Request


@dataclass(frozen=True)
class Typed:
    """A person's message or command, before anything has stored it."""

    source: Request  # its key is the same for every copy of one wording
    text: str
    is_addressed: bool = True
    ts: str = ""  # of its message. A command has none


@dataclass(frozen=True)
class Interceptor:
    """Takes what was typed, before Slack is acknowledged, so that no turn or listener sees it."""

    hint: re.Pattern[str]  # only a text in which this is found is offered
    take: Callable[[Typed], Awaitable[Request | None]]  # returns the request to journal instead
