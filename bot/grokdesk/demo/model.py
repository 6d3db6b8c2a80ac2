"""The scripted model. It keeps no state: its next line follows from the conversation it is sent."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from grokdesk.agent.store import cards
from grokdesk.demo.stories import table
from grokdesk.demo.story import Alert, Ask, FallDue, Story
from grokdesk.errors import NO_ACTIONS_FOR_GUESTS
from grokdesk.features.accounts.waiting import PAUSED
from grokdesk.features.table_jobs.answers import RECORD
from grokdesk.features.voice.hearing import SPOKEN
from grokdesk.testing.xai import Call, Message, Part, Say, Search, Seen

NO_SCRIPT = (
    "I am a scripted model, and have no line for that. Set `XAI_API_KEY` to talk to real Grok, "
    "or send these, in order, in one thread:"
)
NOT_SENT = "Nothing was sent."
AS_EDITED = "Done, as edited on the card."

_HEADING = re.compile(r"\[.* asks, ")
_MENTION = re.compile(r"[@/]grok\b")
_SPOKEN = re.compile(rf"\n\[{re.escape(SPOKEN)}.*\n(.*)")
_GUEST_NOTE = "\n[This person is a guest."
_EDIT_NOTE = "edited this call on its card"
_LATE_RESULT = "Your earlier call to "
_CONNECT = "connect_"
_PAUSED = PAUSED.partition("{}")[0]
_NOT_APPROVED = (cards.DENIED, cards.EXPIRED, cards.WITHDRAWN, cards.REPLACED)


@dataclass(frozen=True)
class ScriptedModel:
    """A `responder` for the xAI stand-in."""

    stories: Sequence[Story]

    def __call__(self, seen: Seen) -> Sequence[Part]:
        if RECORD in seen.functions:
            return table.invent_row(seen)
        for story in self.stories:
            if story.background and (parts := story.background(seen)):
                return parts
        earlier, question, since = split_at_question(seen)
        words = _words(question)
        ask = table.improvise(words, [*earlier, question]) or self._recognise(question, earlier)
        since = _after_signing_in(since)
        answered = sum(message.role == "assistant" for message in since)
        if ending := early_ending(since):
            return [Say(ending)]
        if ask is None or answered >= len(ask.rounds):
            asks = (ask for story in self.stories for ask in story.asks)
            lines = (f"- {ask.text}" for ask in asks if not isinstance(ask, Alert))
            return [Say("\n".join([NO_SCRIPT, "", *lines]))]
        if error := next(filter(None, map(_error, since)), None):
            return [Say(f"That did not go through. {error}")]
        if any(_EDIT_NOTE in message.text for message in since if message.role != "assistant"):
            return [Say(AS_EDITED)]  # the script's own line may no longer be true
        scripted = ask.rounds[answered]
        parts = scripted(seen) if callable(scripted) else scripted
        if missing := _needed(parts) - {*seen.tools, *seen.functions}:
            for name in (_CONNECT + each.partition("_")[0] for each in missing):
                if name in seen.functions:
                    return [Call(name, {})]
            if _GUEST_NOTE in question.text and any(isinstance(part, Call) for part in parts):
                return [Say(NO_ACTIONS_FOR_GUESTS)]
            names = ", ".join(f"`{name}`" for name in sorted(missing))
            return [Say(f"My script needs {names}, which is switched off or not allowed here.")]
        return parts

    def _recognise(self, question: Message, earlier: Sequence[Message]) -> Ask | None:
        """A story's line counts only in a thread that has heard the lines before it."""
        words = _words(question)
        heard = {_words(message) for message in earlier if message.role == "user"}
        for story in self.stories:
            for step in story.steps:
                if isinstance(step, FallDue) and _plain(step.run.text) == words:
                    return step.run
                if isinstance(step, Alert) and step.task in question.text:
                    return step
            for ask in story.asks:
                if _plain(ask.text) == words:
                    return ask
                if _plain(ask.text) not in heard:
                    break
        return None


def split_at_question(seen: Seen) -> tuple[list[Message], Message, list[Message]]:
    """The history before the latest question, that question, and what followed it."""
    history = seen.history
    # The bot's own notes come in the same role, without the heading.
    asked = [i for i, m in enumerate(history) if m.role == "user" and _HEADING.match(m.text)]
    index = max(asked, default=len(history) - 1)
    return history[:index], history[index], history[index + 1 :]


def early_ending(since: Sequence[Message]) -> str:
    """What to say of a card that was not approved, or was decided after the thread moved on."""
    if any((_error(message) or "").startswith(_NOT_APPROVED) for message in since):
        return NOT_SENT
    has_answered = any(message.role == "assistant" and not message.calls for message in since)
    if has_answered and _LATE_RESULT in since[-1].text:
        was_refused = any(words in since[-1].text for words in _NOT_APPROVED)
        return NOT_SENT if was_refused else "The card above says how that went."
    return ""


def _after_signing_in(since: list[Message]) -> list[Message]:
    """Without the rounds that only got an account connected, so that the script starts again."""
    for index in reversed(range(1, len(since))):
        connected = any(call.name.startswith(_CONNECT) for call in since[index - 1].calls)
        if connected or _PAUSED in since[index].text:
            error = _error(since[index])
            return since[index + 1 :] if not error or _PAUSED in error else since[index:]
    return since


def _words(question: Message) -> str:
    _heading, _, text = question.text.partition("\n")
    if spoken := _SPOKEN.search(question.text):
        text = spoken[1]
    return _plain(text.partition("\n[")[0])  # files and the bot's notes follow in brackets


def _plain(text: str) -> str:
    text = _MENTION.sub("", re.sub(r" \(<[@#]\w+>\)", "", text.casefold()))
    return " ".join(text.split()).rstrip(".!?")


def _error(message: Message) -> str | None:
    if message.role != "tool" or not message.text.startswith('{"error":'):
        return None
    return str(json.JSONDecoder().raw_decode(message.text)[0]["error"])


def _needed(parts: Sequence[Part]) -> set[str]:
    tools = {part.tool for part in parts if isinstance(part, Search)}
    return tools | {part.name for part in parts if isinstance(part, Call)}
