"""A bot's process between the stand-ins, with a stopwatch on every question."""

import asyncio
import re
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any

from bench.faults.fleet import GROKDESK, Fleet
from bench.faults.manifest import lift_dollar_limits, match_root_manifest
from bench.faults.server import throw_away_server
from bench.speed import bare
from bench.speed.gauges import Gauges
from bench.speed.relay import at_a_distance
from grokdesk.records import Json
from grokdesk.testing.colleague import Colleague, Thread
from grokdesk.testing.office import Office
from grokdesk.testing.slack import Conversation, Message, SlackStandIn, User
from grokdesk.testing.slack.delivery import Kind
from grokdesk.testing.xai import Gate, Part, Pause, Say, Seen

BARE = (bare.__file__,)
SLACK_SECONDS = 0.03
MODEL_SECONDS = 0.3
WORDS_A_SECOND = 50
PATIENCE_SECONDS = 60

Program = tuple[str, ...]


class Unanswered(Exception):
    """A figure counts only if every question behind it got its whole answer."""


@dataclass
class Question:
    """Its number is in its text and in its answer. The times are the stand-ins' own."""

    number: int
    length: int
    is_instant: bool  # the model neither waits to start nor pauses between words
    gate: Gate | None  # holds the answer before its last word
    thread: Thread = field(init=False)
    sent_at: float = 0
    model_at: float = 0
    visible_at: float = 0
    done_at: float = 0
    request_bytes: int = 0
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    replies: list[Message] = field(default_factory=list)

    @property
    def words(self) -> list[str]:
        return [f"a{self.number}", *(f"w{n}" for n in range(2, self.length)), f"z{self.number}"]

    @property
    def is_answered(self) -> bool:
        shown = [reply.markdown or reply.text for reply in self.replies if not reply.deleted]
        return bool(self.done_at) and " ".join(shown).split() == self.words

    @property
    def overhead_ms(self) -> float:
        return (self.model_at - self.sent_at) * 1000

    def script(self) -> list[Part]:
        chunks = [f"{word} " for word in self.words]
        if self.is_instant:
            return [Say(chunks)]
        gap = Pause(1 / WORDS_A_SECOND)
        parts: list[Part] = [part for chunk in chunks for part in (gap, Say([chunk]))]
        return [Pause(MODEL_SECONDS), *parts[1:-1], *filter(None, [self.gate]), parts[-1]]


class TimedSlack(SlackStandIn):
    """Notes when each question was sent, when its answer showed, and how long each ack took."""

    def __init__(self) -> None:
        super().__init__()
        self.latency = SLACK_SECONDS
        self.ack_seconds: list[float] = []
        self.newest: dict[str, Question] = {}  # by thread
        self.unsent: dict[str, Question] = {}  # by ts

    async def deliver(self, kind: Kind, payload: Json, **options: Any) -> Json | None:
        began, event = perf_counter(), payload.get("event", {})
        if question := self.unsent.pop(event.get("ts"), None):
            question.sent_at = began
        ack = await super().deliver(kind, payload, **options)
        self.ack_seconds.append(perf_counter() - began)
        return ack

    def add_message(
        self, user: User, conversation: Conversation, text: str = "", **fields: Any
    ) -> Message:
        message = super().add_message(user, conversation, text, **fields)
        if user is self.bot and (question := self.newest.get(fields.get("thread") or "")):
            question.visible_at = question.visible_at or perf_counter()
            question.replies.append(message)
        return message

    def echo(self, conversation: Conversation, event: Json) -> None:
        """Slack echoes a message when it is posted, updated or deleted, and when a stream stops."""
        super().echo(conversation, event)
        question = self.newest.get(event.get("message", event).get("thread_ts"))
        if question is None or event.get("subtype") == "message_deleted":
            return
        last = question.replies[-1]
        if not last.streaming and f"z{question.number}" in last.text:
            question.done_at = perf_counter()
            question.ended.set()


class Rig:
    fleet: Fleet
    gauges: Gauges  # of the first replica
    postgres_url: str  # without the relay's delay

    def __init__(self, office: Office, slack: TimedSlack, people: int, channels: int) -> None:
        self.office = office
        self.slack = slack
        self.questions: list[Question] = []
        self.people: list[Colleague] = [office.user(f"person{n}") for n in range(people)]
        members = [person.user for person in self.people]
        self._channels = [slack.add_channel(f"room{n}", members=members) for n in range(channels)]
        office.model.responder = self.respond

    async def ask(
        self,
        words: int = 2,
        *,
        instant: bool = False,
        thread: Thread | None = None,
        gate: Gate | None = None,
        direct: Colleague | None = None,
        room: Conversation | None = None,
    ) -> Question:
        """Mention the bot as the next person, in `room`, the next channel or a thread.

        With `direct`, that person writes to it directly instead.
        """
        number = len(self.questions)
        self.questions.append(question := Question(number, words, instant, gate))
        person = direct or self.people[number % len(self.people)]
        room = room or self._channels[number % len(self._channels)]
        channel = self.slack.dm(person.user) if direct else room
        ts = self.slack.new_ts()
        question.thread = thread or Thread(channel, ts)
        self.slack.newest[question.thread.ts] = self.slack.unsent[ts] = question
        try:
            await person.says(f"@Grok question {number:05}", thread or channel, ts=ts, wait=False)
        except AssertionError as error:  # no acknowledgement within Slack's 3 seconds
            raise Unanswered(error) from None
        return question

    async def turn(self, words: int = 2, **how: Any) -> Question:
        """Ask, and wait for the answer."""
        question = await self.ask(words, **how)
        await answered([question])
        return question

    async def warm_up(self) -> None:
        """One turn for each person and channel, so that the bot has looked them all up."""
        count = max(len(self.people), len(self._channels))
        await answered(await asyncio.gather(*(self.ask(instant=True) for _ in range(count))))
        await asyncio.sleep(1)  # for what follows an answer, and each channel's quota

    def respond(self, seen: Seen) -> list[Part]:
        question = self.questions[int(re.findall(r"question (\d+)", seen.text)[-1])]
        question.model_at = perf_counter()
        question.request_bytes = seen.proto.ByteSize()
        return question.script()


async def answered(questions: Iterable[Question]) -> None:
    questions = list(questions)
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE_SECONDS):
            for question in questions:
                await question.ended.wait()
            # A draft can show the last word, and then be deleted and posted whole.
            while not all(question.is_answered for question in questions):  # noqa: ASYNC110
                await asyncio.sleep(0.1)
    if missing := sum(not question.is_answered for question in questions):
        raise Unanswered(f"{missing} of {len(questions)} questions were not answered whole")


@asynccontextmanager
async def rigged(
    program: Program = GROKDESK,
    *,
    people: int = 1,
    channels: int = 1,
    quotas: bool = True,
    dollar_limits: bool = False,
    database: Path | None = None,
    postgres: bool = False,
    replicas: int = 1,
    prepare: Callable[[Rig], Awaitable[None]] | None = None,
) -> AsyncIterator[Rig]:
    """New processes in a new workspace, with their caches warm.

    With `postgres` the store is a new PostgreSQL, 2 ms away. `prepare` runs before the bot starts.
    """
    slack = TimedSlack()
    slack.enforce_quotas = quotas
    with tempfile.TemporaryDirectory(prefix="grokdesk-speed-") as folder:
        async with AsyncExitStack() as stack:
            enter = stack.enter_async_context
            office = await enter(Office(Path(folder), slack))
            match_root_manifest(office)
            if not dollar_limits:
                lift_dollar_limits(office)
            if database:
                office.database = str(database)
            rig = Rig(office, slack, people, channels)
            if postgres:
                rig.postgres_url = f"{stack.enter_context(throw_away_server()).url}/postgres"
                office.database = await enter(at_a_distance(rig.postgres_url))
            if prepare:
                await prepare(rig)
            rig.fleet = await enter(Fleet(office, program))
            processes = [await rig.fleet.start() for _ in range(replicas)]
            rig.gauges = Gauges(processes[0].pid)
            await rig.warm_up()
            yield rig
            await answered(rig.questions)
