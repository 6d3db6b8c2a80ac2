"""xAI may omit or repeat a call's id, yet each call needs one of its own."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from uuid import uuid4

from grokdesk.records import ToolCall

SUFFIX = "_grokdesk_"


def are_whole(calls: Sequence[ToolCall]) -> bool:
    """Whether there are calls, and none of them was cut off."""
    return bool(calls) and all(call.name and call.is_whole for call in calls)


def with_distinct_ids(calls: Iterable[ToolCall]) -> Iterator[ToolCall]:
    taken = {""}
    for call in calls:
        yield replace(call, id=f"{call.id}{SUFFIX}{uuid4().hex[:12]}") if call.id in taken else call
        taken.add(call.id)


def numbered(calls: Iterable[ToolCall], request_id: str) -> Iterator[ToolCall]:
    """Swap the random ids for ones that are the same each time that a result is read."""
    for number, call in enumerate(calls):
        lasting = f"{original_id(call.id)}{SUFFIX}{request_id}_{number}"
        yield replace(call, id=lasting) if SUFFIX in call.id else call


def original_id(call_id: str) -> str:
    """The id as xAI gave it, which may be empty."""
    return call_id.partition(SUFFIX)[0]
