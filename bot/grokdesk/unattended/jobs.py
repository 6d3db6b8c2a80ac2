"""What the shared code needs to know of a schedule or a trigger."""

import re
from typing import Protocol, TypeVar

from grokdesk.records import Json
from grokdesk.text import truncate

MAX_TITLE_CHARACTERS = 80
MAX_CLAUSE_CHARACTERS = 120


class Job(Protocol):
    """A schedule or a trigger."""

    @property
    def id(self) -> str: ...

    @property
    def owner(self) -> str: ...

    @property
    def title(self) -> str:
        """What people know it by."""

    @property
    def private(self) -> bool:
        """Whether its task was written in a thread with internal data."""

    @property
    def paused(self) -> str:
        """Why it is paused, or "" if it is not."""


J = TypeVar("J", bound=Job)


def page_start(number: int, size: int, total: int) -> int:
    """The index at which a page begins, or the last page if there are fewer."""
    return max(0, min(number - 1, (total - 1) // size)) * size


def form_inputs(parameters: Json, *names: str) -> Json:
    """These parameters' schemas for an Edit form, without the descriptions meant for the model."""
    schemas = ((name, parameters["properties"][name]) for name in names)
    return {name: {k: v for k, v in each.items() if k != "description"} for name, each in schemas}


def shorten(task: str) -> str:
    """A task as a title of one line."""
    return truncate(" ".join(task.split()), MAX_TITLE_CHARACTERS)


def as_clause(task: str) -> str:
    """A task as the middle of a card's sentence, or "" if it is too long for that."""
    task = " ".join(task.split()).removesuffix(".")
    if len(task) > MAX_CLAUSE_CHARACTERS or re.search(r"[.!?](\s|$)", task):
        return ""
    return re.sub(r"^[A-Z](?=[a-z]+\b)", lambda first: first[0].lower(), task)
