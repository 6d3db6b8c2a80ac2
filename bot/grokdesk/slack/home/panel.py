"""What a part of the App Home tab is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from grokdesk.records import Json, Person
from grokdesk.services import Services
from grokdesk.slack import blocks


@dataclass(frozen=True)
class Viewer:
    person: Person
    is_admin: bool


Panel = Callable[[Services, Viewer], Awaitable[list[Json]]]


def header(text: str) -> Json:
    return {"type": "header", "text": blocks.plain(text)}
