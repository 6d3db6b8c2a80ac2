"""Runs an action's `check` and `card`. Nobody has approved anything yet, so they get no effects."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn, TypeVar

import structlog

from grokdesk.agent.privacy import disarm_links
from grokdesk.db.database import Database
from grokdesk.declare import Action, Context
from grokdesk.declare.actions import invoke
from grokdesk.errors import ActionError, ChatUnavailable, StoreUnavailable
from grokdesk.records import Json, ThreadRef, encodable

MAX_HOOK_SECONDS = 10
TOO_EARLY = "`check` and `card` cannot post, read a channel, upload, save or claim."

T = TypeVar("T")

log = structlog.get_logger()


@dataclass(frozen=True)
class InertWorkspace:
    """The `Workspace` and `Memory` of a hook. Reading is refused too, as it marks the thread."""

    db: Database
    place: ThreadRef
    redact: Callable[[str], str]

    async def disarm_links(self, markdown: str) -> str:
        return await disarm_links(self.db, self.place, markdown)

    async def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise ActionError(TOO_EARLY)

    share_canvas = _refuse
    post = read_channel = upload = show_chart = save_report = claim = release = _refuse


async def run_check(action: Action, ctx: Context, call: Json, seconds: float) -> None:
    """Raise ActionError unless the action's `check` passes. One that breaks does not pass."""
    assert action.check
    seconds = min(seconds, MAX_HOOK_SECONDS)
    try:
        result = await _run(action.name, partial(action.check, ctx, call), seconds)
    except (ActionError, ChatUnavailable, StoreUnavailable):
        raise
    except TimeoutError:
        raise ActionError(
            f"Its check timed out (the limit is {seconds:g} s), so nothing was done."
        ) from None
    except Exception as error:
        log.exception("an action's check failed", action=action.name)
        raise ActionError(
            f"Its check raised {type(error).__name__}, so nothing was done."
        ) from None
    if result is False:  # its author meant to refuse
        raise ActionError("Its check did not pass, so nothing was done.")


async def run_card(action: Action, ctx: Context, call: Json, seconds: float) -> str:
    """The sentence from the action's `card`, or "" if it gives none."""
    assert action.card
    try:
        limit = min(seconds, MAX_HOOK_SECONDS)
        sentence = await _run(action.name, partial(action.card, ctx, call), limit)
        if not isinstance(sentence, str):
            raise TypeError(f"card returned {type(sentence).__name__}, not str")
    except Exception:
        log.exception("a card opens with its action's docstring", action=action.name)
        return ""
    return " ".join(encodable(sentence).split())


async def _run(name: str, hook: Callable[[], Any], seconds: float) -> Any:
    async with asyncio.timeout(seconds):
        return await run_in_task(partial(invoke, name, hook))


async def run_in_task(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    try:
        # In a task of its own, since a TaskGroup that fails can leave its task marked as cancelled.
        return await asyncio.create_task(work())
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        # Left alone, this would pass for a shutdown, and the thread would never be served again.
        raise RuntimeError("something that it waited for was cancelled") from error
