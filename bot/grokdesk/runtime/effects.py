"""The last check before an action's effect, made by whichever code has waited last."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_checks: ContextVar[list[Callable[[], None]] | None] = ContextVar("effect_checks", default=None)


@contextmanager
def guarded_by(check: Callable[[], None]) -> Iterator[None]:
    """Have `before_effect` call this check, which raises to prevent the effect."""
    token = _checks.set([check])
    try:
        yield
    finally:
        _checks.reset(token)


def before_effect() -> None:
    """Run the current action's check, once: an effect that has begun is left to finish."""
    if checks := _checks.get():
        checks[0]()
        checks.clear()
