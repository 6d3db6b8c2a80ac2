"""The journal of requests, and the queue that runs them.

A request is journaled before it is acknowledged, and kept until it is done. A thread's requests
run one at a time, in order, and threads run side by side.
"""

import asyncio
import json
import math
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from contextvars import Context
from dataclasses import replace
from typing import Any, TypeVar
from weakref import WeakSet

import structlog

from grokdesk.db.database import (
    Database,
    Repository,
    Result,
    decode,
    encode,
    read_only,
    thread_transaction,
)
from grokdesk.errors import ChatRefused, ChatUnavailable, StoreUnavailable
from grokdesk.records import Request
from grokdesk.runtime.events import Events, RequestEnded, RequestStarted
from grokdesk.runtime.tasks import BackgroundTask, current_user, is_cancelling

CLOCK_CHECK_SECONDS = 5
TOLERANCE_SECONDS = 600  # a smaller correction is waited out, so that nothing happens twice


R = TypeVar("R", bound=Request)
Handler = Callable[[R], Awaitable[None]]

FIRST_RETRY_SECONDS = 0.25
MAX_RETRY_SECONDS = 30
# Timers use the monotonic clock, which drifts from the wall clock after a suspend or correction.
MAX_TIMER_SECONDS = 30
CLEAN_UP_SECONDS = 2


log = structlog.get_logger()


def encode_request(request: Request) -> str:
    stored = replace(request, reply_url="", is_first_attempt=False)
    return encode({"kind": request.kind, **vars(stored)})


def decode_request(body: str) -> Request:
    """Decode a stored request. An unknown kind becomes a plain Request, which has no handler."""
    return decode(Request.kinds.get(json.loads(body)["kind"], Request), body)


def add_request(db: Database, request: Request) -> bool:
    """Journal a request, unless it is a copy. Hold its thread's lock, which keeps the order."""
    return defer_request(db, request).count() == 1


def defer_request(db: Database, request: Request) -> Result:
    return db.defer_insert(
        "requests",
        key=request.key,
        user_id=request.user,
        place=str(request.place),
        turn=request.turn,
        body=encode_request(request),
        due_at=request.due_at,
        created_at=time.time(),
    )


def finish_request(db: Database, key: str) -> None:
    # The key stays, to recognise a late copy.
    db.defer("update requests set body = null where key = ?", key)


def pending_requests(db: Database) -> list[Request]:
    bodies = db.column("select body from requests where body is not null order by id")
    return [decode_request(body) for body in bodies]


def is_forgotten(db: Database, turn: str) -> bool:
    """Whether a turn was erased, so that work still under way must not store it again."""
    return bool(db.value("select forgotten from requests where key = ?", turn))


class Journal(Repository):
    @thread_transaction
    def add(self, request: Request) -> bool:
        return add_request(self.db, request)

    @thread_transaction
    def tombstone(self, request: Request) -> None:
        """Record a request as done before it arrives, so that it never runs."""
        if add_request(self.db, request):
            finish_request(self.db, request.key)

    @read_only
    def pending(self) -> list[Request]:
        return pending_requests(self.db)

    @read_only
    def age(self, request: Request) -> float:
        """The seconds since it was journaled."""
        now = time.time()
        created_at = self.db.value("select created_at from requests where key = ?", request.key)
        return now - float(created_at or now)

    @thread_transaction
    def finish(self, request: Request) -> None:
        finish_request(self.db, request.key)


class Clock:
    """The wall clock, checked against the monotonic one.

    Repairs follow a step of this clock, never a mere difference from what is stored: two replicas
    whose clocks disagree would otherwise undo each other's work for ever.
    """

    def __init__(self, read: Callable[[], float]) -> None:
        self.repairs: list[BackgroundTask] = []
        self._read = read
        self._highest_offset = math.inf  # it may have been set back while the bot was down
        self._lock = asyncio.Lock()

    def now(self) -> float:
        now = self._read()
        self._highest_offset = max(self._highest_offset, now - time.monotonic())
        return now

    async def check(self) -> None:
        """Run the repairs if the clock has been set back since they last ran."""
        async with self._lock:
            offset = self.now() - time.monotonic()
            if offset < self._highest_offset - TOLERANCE_SECONDS:
                for repair in self.repairs:
                    await repair()
                self._highest_offset = offset

    async def watch(self) -> None:
        while True:
            await self.check()
            await asyncio.sleep(CLOCK_CHECK_SECONDS)


class Postponed(Exception):
    """A handler cannot go on for now. Its request stays in the journal, and is tried again."""


OUTAGES = (ChatUnavailable, StoreUnavailable, Postponed)


async def stop_task(
    task: asyncio.Task[None], grace_seconds: float, clean_up_seconds: float
) -> None:
    """Cancel a task after a grace period, and again whenever its clean-up hangs."""
    await asyncio.wait([task], timeout=grace_seconds)
    while task.cancel():
        await asyncio.wait([task], timeout=clean_up_seconds)


class BaseQueue(ABC):
    """Calls each request's handler. Handlers must be idempotent: a crash or outage reruns them."""

    def __init__(self, db: Database, clock: Callable[[], float], events: Events) -> None:
        self.clock = Clock(clock)
        self.handlers: dict[type[Request], Handler[Any]] = {}
        self.on_failure: list[Callable[[Request, BaseException], Awaitable[None]]] = []
        self._long_running_tasks: WeakSet[asyncio.Task[None]] = WeakSet()
        self.journal = Journal(db)
        self._events = events
        self._closed = False

    def now(self) -> float:
        return self.clock.now()

    async def submit(self, request: Request) -> bool:
        # Shielded, since a request that is written but not woken would wait for a restart.
        return await asyncio.shield(self._submit(request))

    @abstractmethod
    def wake(self, request: Request) -> None:
        """Start handling a request that has just been journaled."""

    @abstractmethod
    def check_clock(self) -> None:
        """Recheck now which requests are due, as after the clock has moved."""

    @abstractmethod
    async def resume(self) -> None:
        """Start running, beginning with the journal's pending requests."""

    @abstractmethod
    async def idle(self) -> None:
        """Wait until nothing that is due is left."""

    @abstractmethod
    async def close(self, grace_seconds: float) -> None:
        """Let running requests finish for a while. The rest stay in the journal."""

    async def _submit(self, request: Request) -> bool:
        if is_new := await self.journal.add(request):
            self.wake(request)
        return is_new

    async def _drain(self, tasks: Iterable[asyncio.Task[None]], grace_seconds: float) -> None:
        graces = {task: 0 if task in self._long_running_tasks else grace_seconds for task in tasks}
        await asyncio.gather(*(stop_task(task, graces[task], CLEAN_UP_SECONDS) for task in graces))

    async def _run_until_finished(
        self, request: Request, finish: Handler[Request], give_up_seconds: float = math.inf
    ) -> None:
        """Handle and finish a request. In an outage, retry until the pause is `give_up_seconds`."""
        current_user.set(request.user)
        structlog.contextvars.bind_contextvars(request=request.key, turn=request.turn)
        pause = FIRST_RETRY_SECONDS
        while not self._closed:
            try:
                await self._handle(request)
                return await finish(request)
            except OUTAGES as outage:
                log.warning("request postponed", reason=str(outage), seconds=pause)
                if pause >= give_up_seconds and not isinstance(outage, Postponed):
                    break
            except Exception:
                log.exception("request not finished", seconds=pause)
            await asyncio.sleep(pause)
            request = replace(request, is_first_attempt=False)
            pause = min(pause * 2, MAX_RETRY_SECONDS)
        return None

    async def _handle(self, request: Request) -> None:
        try:
            await self._call_handler(request)
        except OUTAGES:
            raise
        except ChatRefused as refusal:
            log.warning("request refused by the chat service", code=refusal.code)
            await self._report(request, refusal)
        except (Exception, asyncio.CancelledError) as error:
            if is_cancelling() and isinstance(error, asyncio.CancelledError):
                raise
            if isinstance(error, ExceptionGroup) and not error.split(OUTAGES)[1]:
                raise error.exceptions[0] from error  # an outage, met inside a TaskGroup
            log.exception("request failed")
            await self._report(request, error)

    async def _call_handler(self, request: Request) -> None:
        self._events.emit(RequestStarted(request))
        try:
            await self.handlers[type(request)](request)
        except BaseException as error:
            self._events.emit(RequestEnded(request, error))
            raise
        self._events.emit(RequestEnded(request))

    async def _report(self, request: Request, error: BaseException) -> None:
        for report in self.on_failure:
            try:
                await report(request, error)
            except OUTAGES:
                raise
            except Exception:
                log.exception("failure not reported")

    def _can_handle(self, request: Request) -> bool:
        """A request of an unknown kind stays pending, for a version of the bot that knows it."""
        if type(request) not in self.handlers:
            log.warning("request of an unknown kind kept", request=request.key)
        return type(request) in self.handlers


class LocalQueue(BaseQueue):
    """An in-process queue, for a bot that has its database to itself."""

    def __init__(self, db: Database, clock: Callable[[], float], events: Events) -> None:
        super().__init__(db, clock, events)
        self._lanes: dict[str, deque[Request]] = {}
        self._workers: set[asyncio.Task[None]] = set()
        self._timers: dict[str, tuple[Request, asyncio.TimerHandle]] = {}

    def check_clock(self) -> None:
        for request, _ in list(self._timers.values()):
            self.wake(request)

    async def resume(self) -> None:
        for request in await self.journal.pending():
            self.wake(request)

    def wake(self, request: Request) -> None:
        if earlier := self._timers.pop(request.key, None):
            earlier[1].cancel()
        if self._closed or not self._can_handle(request):
            return
        if (wait := request.due_at - self.now()) > 0:
            wait = min(wait, MAX_TIMER_SECONDS)
            timer = asyncio.get_running_loop().call_later(wait, self.wake, request)
            self._timers[request.key] = (request, timer)
            return
        lane = str(request.place) if request.turn else request.key
        if lane not in self._lanes:
            self._lanes[lane] = deque()
            worker = asyncio.create_task(self._work(lane), context=Context())
            self._workers.add(worker)
            worker.add_done_callback(self._workers.discard)
            if request.is_long_running:
                self._long_running_tasks.add(worker)
        self._lanes[lane].append(request)

    async def idle(self) -> None:
        await self.clock.check()
        while self._workers:
            await asyncio.wait(self._workers)

    async def close(self, grace_seconds: float) -> None:
        self._closed = True
        for _, timer in self._timers.values():
            timer.cancel()
        await self._drain(self._workers, grace_seconds)

    async def _work(self, lane: str) -> None:
        waiting = self._lanes[lane]
        while waiting and not self._closed:
            await self._run_until_finished(waiting.popleft(), self.journal.finish)
        del self._lanes[lane]
