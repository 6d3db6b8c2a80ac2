"""A job's task, columns and owner, and the errors that a job raises."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Protocol, Self, cast, get_args

from grokdesk.declare import Action
from grokdesk.policy import PolicyContext
from grokdesk.records import Channel, Person, ThreadRef, ToolCall

ColumnType = Literal["text", "number", "integer", "boolean", "date", "url"]
TYPES = get_args(ColumnType)
MAX_COLUMNS = 50


class JobError(Exception):
    """A job was refused or cannot go on. The message is for the person who asked."""


class BatchUnreadable(JobError):
    """xAI refuses to show a batch, for example to a revoked key. The job can be resumed."""


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType = "text"
    description: str = ""

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise JobError("A column needs a name.")
        if self.type not in TYPES:
            raise JobError(f"{self.type!r} is not a column type. Use one of {', '.join(TYPES)}.")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read NAME or NAME:TYPE."""
        name, kind = text.rsplit(":", 1) if ":" in text else (text, "text")
        return cls(name.strip(), cast(ColumnType, kind.strip().lower()))


@dataclass(frozen=True)
class Spec:
    """What to do for each row."""

    task: str
    columns: tuple[Column, ...]
    tools: tuple[str, ...] = ()  # server tools, by their names in the manifest
    actions: tuple[str, ...] = ()  # read-only actions

    def __post_init__(self) -> None:
        if not self.task.strip():
            raise JobError("A job needs a task.")
        if not 0 < len(self.columns) <= MAX_COLUMNS:
            raise JobError(f"A job adds from 1 to {MAX_COLUMNS} columns.")
        if len({column.name.casefold() for column in self.columns}) < len(self.columns):
            raise JobError("Two of the new columns have the same name.")

    def masked(self, redact: Callable[[str], str]) -> Self:
        columns = (Column(redact(c.name), c.type, redact(c.description)) for c in self.columns)
        return replace(self, task=redact(self.task), columns=tuple(columns))


@dataclass(frozen=True)
class Owner:
    """Who asked for a job, and where. Policy and spending are decided for them."""

    person: Person
    channel: Channel
    thread: str = ""
    private: bool = False  # the thread holds internal data
    guests_present: bool = False

    @property
    def place(self) -> ThreadRef:
        return ThreadRef(self.channel.id, self.thread)

    @property
    def context(self) -> PolicyContext:
        return PolicyContext(
            self.person, self.channel, self.private, guests_present=self.guests_present
        )


OPERATOR = Owner(Person("operator", "the operator", is_admin=True), Channel(""))


class RowActions(Protocol):
    """The bot's actions, as a job's rows may call them. The command line has none."""

    def find(self, name: str) -> Action | None: ...

    async def run(self, key: str, owner: Owner, call: ToolCall) -> str:
        """Run a call under policy, audit it once by its key, and return its result or refusal."""
