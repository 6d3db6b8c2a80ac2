"""Failures, lost replies and delays, on demand.

Besides the Web API's methods, "upload", "download", "response_url" and "socket" name kinds of URL.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web


@dataclass(frozen=True)
class Fault:
    error: str | int | None  # a Slack code or an HTTP status; None loses the reply instead
    retry_after: int = 0

    def response(self) -> web.Response:
        limited = self.error in ("ratelimited", 429)
        headers = {"Retry-After": str(self.retry_after)} if limited or self.retry_after else {}
        if isinstance(self.error, int):
            page = f"<html><body><h1>Error {self.error}</h1></body></html>"
            return web.Response(
                status=self.error, text=page, content_type="text/html", headers=headers
            )
        body = {"ok": False, "error": self.error}
        return web.json_response(body, status=429 if limited else 200, headers=headers)


LOST_REPLY = Fault(None)


@dataclass
class _Rule:
    fault: Fault
    times: int | None
    skip: int


class Gate:
    """Parks a method's calls, or only the first, until it is released."""

    def __init__(self, *, once: bool) -> None:
        self._once = once
        self._reached = asyncio.Event()
        self._released = asyncio.Event()

    async def reached(self, timeout: float = 10) -> None:  # noqa: ASYNC109
        try:
            await asyncio.wait_for(self._reached.wait(), timeout)
        except TimeoutError:
            raise AssertionError(f"No call reached the gate in {timeout} s") from None

    def release(self) -> None:
        self._released.set()

    async def park(self) -> None:
        if self._once and self._reached.is_set():
            return
        self._reached.set()
        await self._released.wait()


class Faults:
    def __init__(self) -> None:
        # Asked about each call that no rule claims.
        self.chaos: Callable[[str], Fault | str | int | None] | None = None
        self._rules: defaultdict[str, list[_Rule]] = defaultdict(list)
        self._gates: defaultdict[tuple[str, bool], list[Gate]] = defaultdict(list)

    def fail(
        self,
        method: str,
        error: str | int,
        *,
        times: int | None = 1,
        skip: int = 0,
        retry_after: int = 0,
    ) -> None:
        """After `skip` calls, refuse `times` (None: all). A method's rules take turns, in order."""
        self._rules[method].append(_Rule(Fault(error, retry_after), times, skip))

    def lose_reply(self, method: str, times: int | None = 1, skip: int = 0) -> None:
        """Do the work, then drop the connection."""
        self._rules[method].append(_Rule(LOST_REPLY, times, skip))

    def hold(self, method: str, *, after: bool = False, once: bool = False) -> Gate:
        """Park calls before their work is done, or after it."""
        gate = Gate(once=once)
        self._gates[method, after].append(gate)
        return gate

    def heal(self) -> None:
        """End every rule and the chaos, and release every gate."""
        self.chaos = None
        self._rules.clear()
        for gates in self._gates.values():
            for gate in gates:
                gate.release()
        self._gates.clear()

    async def _suffer(
        self, method: str, request: web.Request, work: Callable[[], web.Response]
    ) -> web.Response:
        await self._pass_gates(method, after=False)
        fault = self._next_fault(method)
        response = work() if fault is None or fault == LOST_REPLY else fault.response()
        await self._pass_gates(method, after=True)
        if fault == LOST_REPLY and request.transport:
            request.transport.abort()
        return response

    async def _pass_gates(self, method: str, *, after: bool) -> None:
        for gate in self._gates[method, after]:
            await gate.park()

    def _next_fault(self, method: str) -> Fault | None:
        if rule := next((rule for rule in self._rules[method] if rule.times != 0), None):
            if not rule.skip:
                rule.times = rule.times and rule.times - 1
                return rule.fault
            rule.skip -= 1
        chosen = self.chaos(method) if self.chaos else None
        return Fault(chosen) if isinstance(chosen, str | int) else chosen
