"""Lets a feature pause a turn between two rounds, which frees its thread, and resume it later."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from grokdesk.records import Notice, TurnRequest

# Opens the result of a call that waits with its turn. The receipt leaves such a call out.
PUT_OFF = "This did not run yet."


@dataclass(frozen=True)
class Pause:
    """The model is not asked again for now."""

    notice: Notice | None = None  # None if the person has already been told why


@dataclass(frozen=True, kw_only=True)
class Unpause(TurnRequest, kind="unpause"):
    """Go on with a paused turn, unless it has gone on already."""


# Asked once a round's calls have finished, and again when the turn is resumed.
PauseHook = Callable[[TurnRequest], Awaitable[Pause | None]]
