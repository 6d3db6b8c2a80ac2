"""What can go wrong with any call to the batch service, which is named as its RPC is."""

from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any, TypeVar

import grpc
from grpc import StatusCode

from grokdesk.testing.xai.script import Fail, Gate

Context = grpc.aio.ServicerContext[Any, Any]
Reply = TypeVar("Reply")


class Refusal(Exception):
    def __init__(self, code: StatusCode, reason: str, *, is_problem: bool = True) -> None:
        super().__init__(reason)
        self.code = code
        self.is_problem = is_problem  # a correct client would never have asked


class Mishaps:
    def __init__(self, api_key: str, problems: list[str]) -> None:
        self.problems = problems
        self.calls = Counter[str]()
        self._authorization = ("authorization", f"Bearer {api_key}")
        self._before: defaultdict[str, deque[Fail]] = defaultdict(deque)
        self._after: defaultdict[str, deque[Fail | Gate]] = defaultdict(deque)

    def fail(self, name: str, code: StatusCode = StatusCode.UNAVAILABLE, details: str = "") -> None:
        """The next call fails, with no effect."""
        self._before[name].append(Fail(code, details))

    def lose_reply(self, name: str) -> None:
        """The next call has its effect, and then fails."""
        self._after[name].append(Fail(StatusCode.UNAVAILABLE, "Connection reset"))

    def park_reply(self, name: str) -> Gate:
        """The next call has its effect, and its reply waits at the gate."""
        self._after[name].append(gate := Gate())
        return gate

    async def serve(
        self, name: str, work: Callable[[], Reply], context: Context, *, needs_key: bool = True
    ) -> Reply:
        self.calls[name] += 1
        await _suffer(self._before[name], context)
        try:
            if needs_key and self._authorization not in (context.invocation_metadata() or ()):
                raise Refusal(StatusCode.INVALID_ARGUMENT, "Incorrect API key provided.")
            reply = work()
        except Refusal as refusal:
            if refusal.is_problem:
                self.problems.append(str(refusal))
            await context.abort(refusal.code, str(refusal))
        await _suffer(self._after[name], context)
        return reply


def rpc(method: Callable[[Any, Any], Reply]) -> Callable[[Any, Any, Any], Awaitable[Reply]]:
    @wraps(method)
    async def served(self: Mishaps, request: Any, context: Context) -> Reply:
        return await self.serve(method.__name__, lambda: method(self, request), context)

    return served


async def _suffer(mishaps: deque[Fail] | deque[Fail | Gate], context: Context) -> None:
    mishap = mishaps.popleft() if mishaps else None
    if isinstance(mishap, Fail):
        await context.abort(mishap.code, mishap.details)
    elif mishap:
        await mishap.hold()
