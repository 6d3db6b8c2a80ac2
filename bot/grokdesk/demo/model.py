"""The scripted model. It keeps no state: its next line follows from the conversation it is sent."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from grokdesk.demo.story import Ask, FallDue, Story
from grokdesk.features.table_jobs.answers import RECORD
from grokdesk.testing.xai import Call, Message, Part, Say, Search, Seen

NO_SCRIPT = (
    "I am a scripted model, and have no line for that. Set `XAI_API_KEY` to talk to real Grok, "
    "or send these, in order, in one thread:"
)

_MENTION = re.compile(r"@grok(?: \(<@\w+>\))?")


@dataclass(frozen=True)
class ScriptedModel:
    """A `responder` for the xAI stand-in."""

    stories: Sequence[Story]

    def __call__(self, seen: Seen) -> Sequence[Part]:
        history = seen.history
        asked_at = max(index for index, message in enumerate(history) if is_question(message))
        if RECORD in seen.functions:
            answer = next(story.row for story in self.stories if story.row)
            return answer(json.loads(history[asked_at].text), seen.functions[RECORD]["properties"])
        since = history[asked_at + 1 :]
        ask = self._recognise(history[asked_at], history[:asked_at])
        answered = sum(message.role == "assistant" for message in since)
        if ask is None or answered >= len(ask.rounds):
            lines = (f"- {ask.text}" for story in self.stories for ask in story.asks)
            return [Say("\n".join([NO_SCRIPT, "", *lines]))]
        if error := next(filter(None, map(_error, since)), None):
            return [Say(f"The action did not go through, so my script ends here. {error}")]
        parts = ask.rounds[answered]
        if missing := _needed(parts) - {*seen.tools, *seen.functions}:
            names = ", ".join(f"`{name}`" for name in sorted(missing))
            return [Say(f"My script needs {names}, which I was not offered.")]
        return parts

    def _recognise(self, question: Message, earlier: Sequence[Message]) -> Ask | None:
        """A story's line counts only in a thread that has heard the lines before it."""
        heard = {_words(message) for message in earlier if message.role == "user"}
        for story in self.stories:
            for step in story.steps:
                if isinstance(step, FallDue) and _plain(step.run.text) == _words(question):
                    return step.run
            for ask in story.asks:
                if _plain(ask.text) == _words(question):
                    return ask
                if _plain(ask.text) not in heard:
                    break
        return None


def is_question(message: Message) -> bool:
    # The outcome of an earlier card, such as one that a revision withdrew, comes in the same role.
    return message.role == "user" and "Your earlier call to " not in message.text


def _words(question: Message) -> str:
    _heading, _, text = question.text.partition("\n")
    return _plain(text.partition("\n[File: ")[0])


def _plain(text: str) -> str:
    return " ".join(_MENTION.sub("", text.casefold()).split()).rstrip(".!?")


def _error(message: Message) -> str | None:
    failed = message.role == "tool" and message.text.startswith('{"error":')
    return json.loads(message.text)["error"] if failed else None


def _needed(parts: Sequence[Part]) -> set[str]:
    tools = {part.tool for part in parts if isinstance(part, Search)}
    return tools | {part.name for part in parts if isinstance(part, Call)}
