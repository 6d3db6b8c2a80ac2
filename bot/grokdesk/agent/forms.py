"""A form that a button opens, described by a JSON Schema. `slack/forms.py` shows it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from grokdesk.records import Click, Json, Notice, Request


@dataclass(frozen=True)
class Form:
    title: str  # up to 24 characters, as is `submit`
    submit: str
    schema: Json  # of an object, with no references
    values: Json  # what it holds when it opens
    intro: str = ""
    time_zone: str = "UTC"  # of the date-times that name none
    labels: Mapping[str, str] = field(default_factory=dict)  # by default, made from the names
    destinations: tuple[str, ...] = ()  # the properties that name a channel, thread or person


class FormError(Exception):
    """What was submitted cannot be used, so the form stays open.

    `errors` has a message by each value's dotted path. One for "" is about the whole form.
    """

    def __init__(self, errors: Mapping[str, str]) -> None:
        super().__init__(*errors.values())
        self.errors = errors


class FormHandler(Protocol):
    """Both methods run before Slack is acknowledged, so they are quick and change nothing."""

    async def open(self, click: Click) -> Form | Notice:
        """Return the form, or why this person gets none. It is asked again at the submission.

        An empty notice is not shown.
        """

    async def submit(self, click: Click, values: Json) -> Request | None:
        """Return the request to journal, under the click's key. Raises FormError."""
