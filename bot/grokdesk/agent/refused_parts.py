"""Finds the attachment, function or tool that got a request refused, and leaves it out."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import structlog

from grokdesk.agent.access import Access
from grokdesk.agent.model import TurnModel
from grokdesk.agent.store.repairs import Repairs
from grokdesk.agent.store.transcript import Transcript
from grokdesk.agent.turn import Turn
from grokdesk.db.database import Database
from grokdesk.errors import (
    AttachmentRefused,
    ContextFull,
    FunctionRefused,
    ModelRejected,
    ToolRefused,
)
from grokdesk.records import Attachment, Function, Item, Prompt

Part = TypeVar("Part", Attachment, Function)

PROBE = "Reply with OK."
PROBE_TOKENS = 16
FILE_NOTE = "[You cannot see the file {!r}: the model's service refused it.]"
FILE_REMARK = "Grok could not take the file {}, so I answered without it."
ACTION_NOTE = "The action {} is unavailable: the model's service refused its definition."
ACTION_REMARK = "Grok could not use “{}”, so I went on without it. An admin can fix it."
TOOL_NOTE = "The tool {} is unavailable for this request: the model's service could not use it."
TOOL_REMARK = "Grok could not use “{}”, so I went on without it. An admin can check it."

log = structlog.get_logger()


@dataclass
class RefusedParts:
    db: Database
    access: Access
    model: TurnModel
    # Each by model, name and schema, so it is left out until a restart or a new schema.
    functions: set[tuple[str, str, str]] = field(default_factory=set)

    async def without_known(self, turn: Turn, prompt: Prompt) -> Prompt:
        """Leave out the functions that were refused before, and say so once in each thread."""
        known = [each for each in prompt.functions if _key(prompt, each) in self.functions]
        for function in known:
            note = _note(
                ACTION_NOTE.format(function.name), ACTION_REMARK.format(_words(function.name))
            )
            if await Repairs(self.db).note_once(turn.request, note):
                prompt = replace(prompt, items=(*prompt.items, note))
        return replace(
            prompt,
            functions=tuple(f for f in prompt.functions if f not in known),
            tools=tuple(tool for tool in prompt.tools if tool not in turn.refused_tools),
        )

    async def leave_out(self, turn: Turn, prompt: Prompt, error: ModelRejected) -> bool:
        """Drop the part that was to blame. Returns True if there was one, so a retry may work."""
        if isinstance(error, ContextFull):
            return False
        if isinstance(error, ToolRefused) and await self._drop_tools(turn, prompt, error):
            return True
        if isinstance(error, FunctionRefused) and await self._drop_functions(turn, prompt, error):
            return True
        return await self._drop_attachments(turn, prompt, error)

    async def _drop_tools(self, turn: Turn, prompt: Prompt, error: ToolRefused) -> bool:
        """Find the tools from the error's text: a probe would offer a remote tool that can act."""
        if any(each.name in error.identifiers for each in prompt.functions):
            return False
        suspects = [tool for tool in prompt.tools if tool.name == error.kind]
        named = [tool for tool in suspects if tool.options.get("server_label") in error.identifiers]
        for tool in named or suspects:
            name = tool.options.get("server_label", tool.name)
            log.warning("the model refused a tool, so it is left out", tool=name)
            turn.refused_tools.append(tool)
            note = _note(TOOL_NOTE.format(name), TOOL_REMARK.format(_words(name)))
            await Transcript(self.db).add(turn.request, f"refused-tool:{name}", [note])
        return bool(suspects)

    async def _drop_functions(self, turn: Turn, prompt: Prompt, error: FunctionRefused) -> bool:
        async def is_refused(some: Sequence[Function]) -> bool:
            return await self._probe(turn, prompt, functions=some)

        named = [each for each in prompt.functions if each.name in error.identifiers]
        refused = named if len(named) == 1 else await _bisect(prompt.functions, is_refused)
        for function in refused:
            log.warning("the model refused an action, so it is left out", action=function.name)
            self.functions.add(_key(prompt, function))
        return bool(refused)

    async def _drop_attachments(self, turn: Turn, prompt: Prompt, error: ModelRejected) -> bool:
        async def is_refused(some: Sequence[Attachment]) -> bool:
            return await self._probe(turn, prompt, attachments=some)

        is_certain = isinstance(error, AttachmentRefused)
        sent = list(dict.fromkeys(each for item in prompt.items for each in item.attachments))
        is_obvious = is_certain and len(sent) == 1
        refused = sent if is_obvious else await _bisect(sent, is_refused)
        if is_certain and not refused:
            if prompt.previous_response_id:  # it is in the chain, so send the thread afresh
                await Transcript(self.db).drop_chain(turn.request.place)
                return True
            refused = sent[:1]  # each passes alone, so there are too many: the oldest goes
        if not (
            refused and await Repairs(self.db).drop_attachments(turn.request, refused, FILE_NOTE)
        ):
            return False
        for each in refused:
            note = _note(FILE_NOTE.format(each.name), FILE_REMARK.format(each.name))
            await Transcript(self.db).add(turn.request, f"refused:{each.name}", [note])
        return True

    async def _probe(
        self,
        turn: Turn,
        prompt: Prompt,
        functions: Sequence[Function] = (),
        attachments: Sequence[Attachment] = (),
    ) -> bool:
        """Whether a request that holds little besides these parts is refused."""
        probe = replace(
            prompt,
            instructions="",
            items=(Item("user", PROBE, attachments=tuple(attachments)),),
            previous_response_id="",
            functions=tuple(functions),
            tools=(),
            max_tokens=PROBE_TOKENS,
            store=False,
        )
        context = await self.access.context(turn.request)
        try:
            await turn.scope.run(self.model.ask(turn.request, context, probe, erasures=0))
        except ModelRejected:
            return True
        return False


async def _bisect(
    parts: Sequence[Part], is_refused: Callable[[Sequence[Part]], Awaitable[bool]]
) -> list[Part]:
    """The parts that are refused by themselves."""
    # Were even an empty probe refused, every part would look guilty.
    if not parts or not await is_refused(parts) or await is_refused(()):
        return []
    refused: list[Part] = []
    suspects = [parts]
    while suspects:
        group = suspects.pop()
        if len(group) == 1:
            refused += group
        else:
            halves = group[len(group) // 2 :], group[: len(group) // 2]
            suspects += [half for half in halves if await is_refused(half)]
    return refused


def _key(prompt: Prompt, function: Function) -> tuple[str, str, str]:
    return prompt.model, function.name, function.schema


def _words(name: str) -> str:
    return name.replace("_", " ")


def _note(text: str, remark: str) -> Item:
    return Item("note", text, remarks=(remark,))
