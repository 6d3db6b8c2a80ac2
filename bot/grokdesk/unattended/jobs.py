"""What the shared code needs to know of a schedule or a trigger."""

from typing import Protocol

MAX_TITLE_CHARACTERS = 80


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
    task = " ".join(task.split())
    return task if len(task) <= MAX_TITLE_CHARACTERS else f"{task[: MAX_TITLE_CHARACTERS - 1]}…"
