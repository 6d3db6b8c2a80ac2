"""What a story is made of: what a person does, and what the scripted model replies."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from grokdesk.declare import Action
from grokdesk.extras import needs_extra
from grokdesk.records import Json
from grokdesk.testing.xai import Part, Seen

DANA = "UDANA"  # the admin's id, by which the manifest names an owner

# One response of the scripted model, or a function that makes it from what the model was sent.
Round = Sequence[Part] | Callable[[Seen], Sequence[Part]]


@dataclass(frozen=True)
class Ask:
    """Mention the bot in the story's thread."""

    text: str
    rounds: Sequence[Round]
    files: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Spoken(Ask):
    """Say the text in a voice clip, which Slack has transcribed."""


@dataclass(frozen=True, kw_only=True)
class Alert(Ask):
    """Have a monitoring app post the text in #alerts, which sets off a trigger."""

    task: str  # the trigger's, by which the scripted model knows the run


@dataclass(frozen=True)
class Approve:
    """Click Approve on the thread's cards, or have finance click on its own copy."""

    by_finance: bool = False


@dataclass(frozen=True)
class SignIn:
    """Follow the bot's link to the ticket desk, sign in, and type the code in Slack."""


@dataclass(frozen=True)
class Restart:
    """Stop the bot and start it again."""


@dataclass(frozen=True)
class FallDue:
    """Move the clock on to the visitor's next scheduled run, whose task and script this is."""

    run: Ask


@dataclass(frozen=True)
class OldThread:
    """A conversation that took place before the demo began."""

    channel: str
    days_ago: int
    lines: Sequence[tuple[str, str]]  # who said what


@dataclass(frozen=True)
class Story:
    title: str
    steps: Sequence[Ask | Approve | SignIn | Restart | FallDue]
    channels: Sequence[str] = ()  # public channels that the bot has not joined
    actions: Json = field(default_factory=dict)  # the rules that it needs in the manifest
    manifest: Json = field(default_factory=dict)  # its other keys there
    prepare: Callable[[Path], None] | None = None  # makes its files in the demo's folder
    installs: Sequence[Action] = ()  # sample actions that are not shipped
    history: Sequence[OldThread] = ()  # searchable by the time the story is played
    background: Callable[[Seen], Sequence[Part]] | None = None  # for requests outside its thread
    extra: str = ""  # one that it needs, and the library of that name

    @property
    def lacks(self) -> str:
        """Why it cannot be played on this install, if it cannot."""
        missing = self.extra and not find_spec(self.extra)
        return needs_extra("This story", self.extra) if missing else ""

    @property
    def asks(self) -> list[Ask]:
        return [step for step in self.steps if isinstance(step, Ask)]
