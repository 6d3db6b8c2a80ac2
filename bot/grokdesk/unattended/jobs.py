"""What the shared code needs to know of a schedule or a trigger."""

import re
from typing import Protocol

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


def shorten(task: str) -> str:
    """A task as a title of one line."""
    return truncate(" ".join(task.split()), MAX_TITLE_CHARACTERS)


def as_clause(task: str) -> str:
    """A task as the middle of a card's sentence, or "" if it is too long for that."""
    task = " ".join(task.split()).removesuffix(".")
    if len(task) > MAX_CLAUSE_CHARACTERS or re.search(r"[.!?](\s|$)", task):
        return ""
    return re.sub(r"^[A-Z](?=[a-z]+\b)", lambda first: first[0].lower(), task)
