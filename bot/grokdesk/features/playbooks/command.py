"""`/grok run <name> <words>`: a private question, with the playbook put before it."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial

from grokdesk.agent.access import Access
from grokdesk.errors import Refused
from grokdesk.features.playbooks.folder import Playbook
from grokdesk.features.playbooks.library import NOT_FOR_GUESTS, ONLY_IN_CHANNELS, Library
from grokdesk.policy import PolicyContext
from grokdesk.records import Channel, Command, Item, Person, Question
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.markup import escape
from grokdesk.slack.origins import PRIVATE
from grokdesk.text import truncate

PATTERN = r"(?s)run(?:\s+(\S+)\s*(.*))?"
MIN_SIMILARITY = 0.8
MAX_SUMMARY_CHARACTERS = 200
AROUND_A_NAME = "`*_\"'“”.,:;!?"
HYPHENATED = re.compile(r"[^\W\d]\w*(-\w+)+")
HOW_TO_RUN = "Type `/grok run`, a playbook's name, and what it is to work on."
NONE = "No playbook is open to you here. An admin can add one."
IF_A_QUESTION = "If it was a question, end it with a question mark."
MENTION_ME = "`/grok run` answers in our direct messages, so mention me in one of those instead."


def summary(name: str, playbook: Playbook) -> str:
    """A playbook's name and first sentence, in mrkdwn."""
    sentence = re.split(r"(?<=[.!?]) (?=[A-Z])", playbook.description, maxsplit=1)[0]
    return f"`{name}`  {escape(truncate(sentence, MAX_SUMMARY_CHARACTERS))}"


@dataclass
class RunCommand:
    library: Library
    access: Access

    @property
    def subcommand(self) -> Subcommand:
        return Subcommand(
            syntax="run <playbook> <words>",
            purpose="Follow one of the team's playbooks, in private. `/grok run` lists them",
            pattern=PATTERN,
            run=self.run,
            takes_questions=True,
        )

    async def run(self, command: Command, word: str | None, rest: str | None) -> str | None:
        """Reply with a list or a refusal, or return None to have the text asked as a question."""
        person = await self.access.directory.person(command.user)
        context = PolicyContext(person, Channel("", is_dm=True))  # where it would be answered
        await self.library.reload()
        if word and (name := self._named(word)):
            return await self._refusal(name, context)
        usable = (
            {} if person.is_guest else self.library.usable(partial(self.access.admits, context))
        )
        if word and rest and (rest.endswith("?") or not _is_meant_as_name(word, rest, usable)):
            return None
        if person.is_guest:
            return NOT_FOR_GUESTS
        lines = [f"• {summary(name, each)}" for name, each in usable.items()]
        lines = [HOW_TO_RUN, *lines] if lines else [NONE]
        if word:
            unknown = f"There is no playbook called {escape(word)}."
            lines = [unknown, *lines, *([IF_A_QUESTION] if rest else [])]
        return "\n".join(lines)

    async def brief(self, request: Question, asker: Person) -> list[Item]:
        """The playbook that a `/grok run` question names."""
        match = request.origin == PRIVATE and re.fullmatch(PATTERN, request.text, re.IGNORECASE)
        if not (match and (name := self._named(match[1] or ""))):
            return []
        try:
            return [await self.library.open(name, await self.access.context(request))]
        except Refused as refusal:  # it has changed since the command was taken
            return [Item("note", f"Tell them that the playbook cannot be used: {refusal}")]

    def _named(self, word: str) -> str | None:
        wanted = word.strip(AROUND_A_NAME).casefold()
        return next((name for name in self.library.rules if name.casefold() == wanted), None)

    async def _refusal(self, name: str, context: PolicyContext) -> str | None:
        try:
            await self.library.open(name, context)
        except Refused as refusal:
            advice = f" {MENTION_ME}" if str(refusal) == ONLY_IN_CHANNELS.format(name) else ""
            return escape(str(refusal)) + advice
        return None


def _is_meant_as_name(word: str, rest: str, usable: dict[str, Playbook]) -> bool:
    """Whether what follows "run" looks like a playbook's name, and not like ordinary words."""
    word = word.strip(AROUND_A_NAME).lower()
    guesses = (word, f"{word}-{rest.split()[0].lower()}")
    is_near = any(get_close_matches(each, usable, cutoff=MIN_SIMILARITY) for each in guesses)
    return is_near or bool(HYPHENATED.fullmatch(word))
