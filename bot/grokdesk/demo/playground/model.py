"""The scripted model of the playground: it writes at a readable pace, and calls what it is told."""

import re
from collections.abc import Iterator, Sequence
from textwrap import indent

from grokdesk.demo.model import NO_SCRIPT, ScriptedModel, early_ending, split_at_question
from grokdesk.demo.stories import ALL_STORIES
from grokdesk.testing.xai import Call, Part, Pause, Say, Seen

CALL_PREFIX = "Scripted call:"
CHUNK_SECONDS = 0.08
NO_SCRIPTED_REPLY = (
    "I am a scripted model, and have no line for that. Pick a suggested prompt, use "
    "**Call an action**, or set `XAI_API_KEY` to talk to real Grok."
)

# Only as the first words under the heading, so that no file or quoted message can make a call.
_CALL = re.compile(rf".*\n(?:@\S+ (?:\(<@\w+>\) )?)?{CALL_PREFIX} ([\w-]+) (.*)")


def respond(seen: Seen) -> Sequence[Part]:
    return list(_paced(_typed_call(seen) or ScriptedModel(ALL_STORIES)(seen)))


def _typed_call(seen: Seen) -> Sequence[Part]:
    _, question, since = split_at_question(seen)
    if not (typed := _CALL.match(question.text)):
        return []
    if ending := early_ending(since):
        return [Say(ending)]
    if results := [message.text for message in since if message.role == "tool"]:
        result = indent(results[-1], "    ")
        return [Say(f"Scripted call to `{typed[1]}`. The model was given:\n\n{result}")]
    return [Call(typed[1], typed[2])]


def _paced(parts: Sequence[Part]) -> Iterator[Part]:
    for part in parts:
        if not isinstance(part, Say):
            yield part
            continue
        text = "".join(part.chunks)
        text = NO_SCRIPTED_REPLY if text.startswith(NO_SCRIPT) else text
        for chunk in Say(text, chunk_size=max(20, len(text) // 20)).chunks:
            yield from (Say([chunk], sources=part.sources), Pause(CHUNK_SECONDS))
