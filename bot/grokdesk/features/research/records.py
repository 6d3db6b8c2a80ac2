"""A research run's plan, what it has found so far, and its journalled requests."""

from dataclasses import dataclass, replace
from typing import Self

from grokdesk.records import Citation, Json, Request


@dataclass(frozen=True)
class Claim:
    """One statement. With no sources it is unverified, and is only ever shown as that."""

    text: str
    sources: tuple[Citation, ...] = ()


@dataclass(frozen=True)
class Section:
    heading: str
    claims: tuple[Claim, ...] = ()


@dataclass(frozen=True)
class WebStep:
    """A web question that has ended, and will not be paid for again."""

    claims: tuple[Claim, ...] = ()
    problem: str = ""  # why it is missing or incomplete


@dataclass(frozen=True)
class WriteUp:
    answer: tuple[Claim, ...] = ()
    sections: tuple[Section, ...] = ()
    problem: str = ""  # why there is none
    read: tuple[str, ...] = ()  # a digest of each line of company knowledge that the writer saw


@dataclass(frozen=True)
class Run:
    question: str
    web_questions: tuple[str, ...]
    knowledge_questions: tuple[str, ...]
    include_x: bool
    max_ticks: int
    steps: tuple[WebStep, ...] = ()  # for the first of `web_questions`
    write_up: WriteUp | None = None


@dataclass(frozen=True)
class Knowledge:
    """What a run's searches of company knowledge return now. It is never stored."""

    text: str = ""
    sources: tuple[Citation, ...] = ()
    audiences: tuple[Json, ...] = ()
    is_internal: bool = False
    problems: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class RunResearch(Request, kind="research"):
    """Carry out an approved plan. It belongs to no turn, so the thread goes on meanwhile."""

    is_awaited = is_long_running = True

    call: str


@dataclass(frozen=True, kw_only=True)
class ResearchEnded(Request, kind="research_note"):
    """Add a run's report to the transcript, in the thread's order, for follow-up questions."""

    call: str
    text: str
    is_internal: bool = False

    def without_content(self) -> Self:
        return replace(self, text="")


def run_key(call_id: str) -> str:
    # With no colon, since a transcript item names its fetch by its key up to the first one.
    return f"research-{call_id}"
