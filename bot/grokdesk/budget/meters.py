"""The Budget, and the limits that it meters each model request against. Days and months are UTC."""

import asyncio
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime

from grokdesk.budget.costs import Basis
from grokdesk.budget.estimates import Estimator, Prices, prompt_tokens
from grokdesk.budget.raise_store import refusal
from grokdesk.budget.spend import MAX_REQUEST_TICKS, OverLimit, Spend
from grokdesk.config import ManifestFile
from grokdesk.config.manifest import Limits, matches_channel
from grokdesk.db.database import Database
from grokdesk.policy import PolicyContext, names_person
from grokdesk.records import (
    Meter,
    Notice,
    Person,
    Prompt,
    Request,
    Reservation,
    TurnRequest,
    Usage,
    to_ticks,
)


def today() -> date:
    return datetime.now(UTC).date()


@dataclass
class Charge:
    """How one metered request ended."""

    is_complete: bool = False  # set by the sender, once it has the whole response
    basis: Basis = "refused"  # set by the Budget: how the cost was found


# Gives the limits, besides `usd_per_turn`, of a turn that is not metered as a question is.
Meters = Callable[[Request, PolicyContext, date], Awaitable[list[Meter]]]


class Budget:
    """Reserves money before a model request, cancels one that overspends, and records the cost."""

    def __init__(
        self,
        db: Database,
        prices: Prices,
        manifest_file: ManifestFile,
        wake: Callable[[Request], None] = lambda warning: None,
    ) -> None:
        self.spend = Spend(db)
        self.prices = prices
        self.wake = wake  # is given each warning that has been journaled
        self.meters_by_origin: dict[str, Meters] = {}
        self._manifest_file = manifest_file

    def estimator(self, model: str) -> Estimator:
        return Estimator(self.prices, self._manifest_file.current.model, model)

    async def for_turn(
        self, request: Request, context: PolicyContext, prompt: Prompt, chain_tokens: int = 0
    ) -> Reservation:
        """Describe what a turn's next request must reserve. `metered` reserves it."""
        # Tools that are offered may go unused, so their fees are no reason to refuse.
        ticks = self.estimator(prompt.model).tokens(chain_tokens + prompt_tokens(prompt))
        return await self.at_price(request, context, prompt.model, ticks)

    async def at_price(
        self, request: Request, context: PolicyContext, model: str, ticks: int
    ) -> Reservation:
        """Like `for_turn`, for a request whose likely cost the caller knows."""
        limits, day = self._manifest_file.current.limits, today()
        meters = meters_for(limits, context, request.turn, day)
        origin = request.origin if isinstance(request, TurnRequest) else ""
        if own := self.meters_by_origin.get(origin):
            meters = [*await own(request, context, day), meters[-1]]
        return Reservation(uuid.uuid4().hex, str(day), request, model, ticks, meters)

    @asynccontextmanager
    async def metered(
        self,
        held: Reservation,
        usage: Usage,
        around_wait: Callable[[], AbstractAsyncContextManager[None]] = nullcontext,
    ) -> AsyncIterator[Charge]:
        """Reserve for the request that the block sends. Afterwards `usage.ticks` is its cost.

        Raises OverLimit. Any wait behind other requests happens inside `around_wait()`.
        """
        estimator, charge = self.estimator(held.model), Charge()
        with self.spend.line.leased(held.id):
            try:
                limit = await self._reserve(held, around_wait)
                usage.is_over_limit = lambda: estimator.so_far(usage) > limit
                yield charge
            finally:
                # This also clears up after a cancellation while waiting or reserving.
                usage.ticks, charge.basis = estimator.final(
                    usage, held.ticks, whole=charge.is_complete
                )
                await asyncio.shield(self._settle(held, usage, charge.basis))

    @asynccontextmanager
    async def metered_share(
        self, held: Reservation, usage: Usage, charge: Charge
    ) -> AsyncIterator[Charge]:
        """Meter one of several requests, whose joint reservation the caller books and settles."""
        estimator = self.estimator(held.model)
        usage.is_over_limit = lambda: estimator.so_far(usage) > held.worst // held.requests
        try:
            yield charge
        finally:
            reserved = held.ticks // held.requests
            usage.ticks, charge.basis = estimator.final(usage, reserved, whole=charge.is_complete)

    async def refusal(self, held: Reservation, over: OverLimit) -> Notice:
        """Tell the asker which limit refused a turn's reservation."""
        limits, day = self._manifest_file.current.limits, date.fromisoformat(held.day)
        return await refusal(self.spend.db, limits, over.reading, held.ticks, day)

    async def turn_limit_notice(self, request: Request, person: Person) -> Notice:
        """Tell the asker that a request was cancelled at the limit for one question."""
        limits, day = self._manifest_file.current.limits, today()
        reading = await self.spend.read(turn_meter(limits, person, request.turn), str(day))
        return await refusal(self.spend.db, limits, reading, 0, day)

    async def _reserve(
        self, held: Reservation, around_wait: Callable[[], AbstractAsyncContextManager[None]]
    ) -> int:
        """Wait until the money is reserved. Returns the cost at which to cancel the request."""
        while (readings := await self.spend.reserve(held)) is None:
            async with around_wait():
                await self.spend.line.wait(held.id)
        turn_left = (each.left for each in readings if each.meter.span == "question")
        return min(next(turn_left, held.worst), MAX_REQUEST_TICKS)

    async def _settle(self, held: Reservation, usage: Usage, basis: Basis) -> None:
        for warning in await self.spend.settle(held, usage, basis):
            self.wake(warning)


def meters_for(limits: Limits, context: PolicyContext, turn: str, day: date) -> list[Meter]:
    """List a turn's limits, widest first, so that a refusal names the slowest to reset."""
    return [*shared_meters(limits, context, day), turn_meter(limits, context.person, turn)]


def turn_meter(limits: Limits, person: Person, turn: str) -> Meter:
    name = f"{person.name}'s limit for one question"
    return Meter(f"turn:{person.id}", turn, "question", name, to_ticks(limits.usd_per_turn))


def shared_meters(limits: Limits, context: PolicyContext, day: date) -> list[Meter]:
    person = context.person
    channels, persons = _channel_meter(limits, context, day), person_meter(limits, person, day)
    # A named person's or channel's limit replaces the others, so nobody else can use it up.
    own = [
        *([] if _channel_override(limits, context) is None else [channels]),
        *([] if _person_override(limits, person) is None else [persons]),
    ]
    return own or [*workspace_meters(limits, day), channels, persons]


def workspace_meters(limits: Limits, day: date) -> list[Meter]:
    name, monthly = "the workspace's monthly limit", to_ticks(limits.usd_per_month)
    return [
        Meter("month", f"{day:%Y-%m}", "month", name, monthly),
        _daily("day", day, "the workspace's daily limit", limits.usd_per_day),
    ]


def person_meter(limits: Limits, person: Person, day: date) -> Meter:
    own = _person_override(limits, person)
    dollars = limits.usd_per_user_day if own is None else own
    return _daily(f"user:{person.id}", day, f"{person.name}'s daily limit", dollars)


def _channel_meter(limits: Limits, context: PolicyContext, day: date) -> Meter:
    own, channel = _channel_override(limits, context), context.channel
    dollars = limits.usd_per_channel_day if own is None else own
    return _daily(f"channel:{channel.id}", day, f"the daily limit for {channel}", dollars)


def _daily(scope: str, day: date, name: str, dollars: float) -> Meter:
    return Meter(scope, str(day), "day", name, to_ticks(dollars))


def _person_override(limits: Limits, person: Person) -> float | None:
    alone = replace(person, groups=frozenset())
    return min((d for entry, d in limits.users.items() if names_person(entry, alone)), default=None)


def _channel_override(limits: Limits, context: PolicyContext) -> float | None:
    own = (d for entry, d in limits.channels.items() if matches_channel(entry, context.channel))
    return min(own, default=None)
