"""Imports a large invented workspace, and times searches and a deletion in it."""

import asyncio
import random
import string
import time
from collections.abc import Awaitable, Iterator
from itertools import accumulate
from statistics import quantiles

from bench.knowledge.workspace import Workspace
from grokdesk.db.database import Database
from grokdesk.db.location import open_database
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.records import Query
from grokdesk.records import Json
from grokdesk.terms import STOP_WORDS

CHANNELS = {f"channel-{n}": f"C{n:08}" for n in range(500)}
USERS = {f"person{n}": f"U{n:08}" for n in range(2000)}
VOCABULARY = 200_000
QUERIES = 200
START = 1_700_000_000
MIN_IMPORT_RATE, MAX_SEARCH_MS, MAX_MB = 5000, 150, 250


class Language:
    """Words that follow Zipf's law, of which the most common are English's."""

    def __init__(self) -> None:
        self.random = chance = random.Random(1)
        lengths = (chance.randint(3, 10) for _ in range(VOCABULARY))
        invented = ("".join(chance.choices(string.ascii_lowercase, k=n)) for n in lengths)
        self._words = [*sorted(STOP_WORDS), *invented]
        self._weights = list(accumulate(1 / (rank + 3) for rank in range(len(self._words))))

    def say(self, fewest: int, most: int) -> str:
        count = self.random.randint(fewest, most)
        return " ".join(self.random.choices(self._words, cum_weights=self._weights, k=count))


def measure(workspace: Workspace, messages: int) -> bool:
    """Print the figures, and say whether all meet their targets."""
    language = Language()
    imported = workspace.import_export(CHANNELS, USERS, _histories(language, messages))
    rate = messages / imported.seconds
    print(f"Import: {rate:,.0f} a second ({messages / imported.cpu_seconds:,.0f} a second of CPU)")
    texts = [language.say(2, 14) for _ in range(QUERIES)]
    searched = workspace.run("search", "--json", "-", lines=texts)
    print(f"Peak memory: {imported.peak_mb:.0f} MB to import, {searched.peak_mb:.0f} MB to search")
    slowest = asyncio.run(_time_searches(workspace.database, texts))
    peak_mb = max(imported.peak_mb, searched.peak_mb)
    return rate >= MIN_IMPORT_RATE and slowest < MAX_SEARCH_MS and peak_mb < MAX_MB


def _histories(language: Language, total: int) -> Iterator[tuple[str, list[Json]]]:
    chance, users = language.random, list(USERS.values())
    for number, channel in enumerate(CHANNELS):
        messages, now, root = [], START, ""
        for _ in range(number, total, len(CHANNELS)):
            now += chance.randint(1, 3000)
            ts, text = f"{now}.000100", language.say(3, 30)
            message = {"type": "message", "ts": ts, "user": chance.choice(users), "text": text}
            if root and chance.random() < 0.5:
                message["thread_ts"] = root
            else:
                root = ts
            messages.append(message)
        yield channel, messages


async def _time_searches(location: str, texts: list[str]) -> float:
    """The highest p95 of any kind of search, in milliseconds."""
    channels, users = list(CHANNELS.values()), list(USERS.values())
    kinds: dict[str, Json] = {
        "400 channels of 500": {"channels": set(channels[:400])},
        "one channel": {"channels": channels[:1]},
        "one person, since a date": {"users": users[:1], "since": START + 50_000},
    }
    slowest = 0.0
    async with open_database(location) as db:
        index = Index(db)

        async def search(filters: Json, times: list[float], cpu: list[float]) -> None:
            for text in texts:
                started, used = time.perf_counter(), time.process_time()
                await index.keyword_search(Query(text, **filters))
                times.append(1000 * (time.perf_counter() - started))
                cpu.append(1000 * (time.process_time() - used))

        for kind, filters in kinds.items():
            times: list[float] = []
            cpu: list[float] = []
            beside = await _beside(db, search(filters, times, cpu))
            cuts = quantiles(times, n=20)
            print(
                f"Search of {kind}: p50 {cuts[9]:.0f} ms, p95 {cuts[18]:.0f} ms "
                f"({quantiles(cpu, n=20)[18]:.0f} ms of CPU); {beside}"
            )
            slowest = max(slowest, cuts[18])
        started = time.perf_counter()
        beside = await _beside(db, index.drop_channel(channels[-1]))
        print(f"Dropping a channel: {time.perf_counter() - started:.1f} s; {beside}")
        started = time.perf_counter()
        beside = await _beside(db, db.scrub())
        print(f"Clearing the file of it: {time.perf_counter() - started:.1f} s; {beside}")
    return slowest


async def _beside(db: Database, work: Awaitable[object]) -> str:
    """Do the work, and say how long another turn's transactions took meanwhile."""
    task, waits = asyncio.ensure_future(work), [0.0]
    while not task.done():
        due = time.perf_counter() + 0.02
        await asyncio.sleep(0.02)
        await db.run(lambda: db.value("select count(*) from requests"), [])
        waits.append(1000 * (time.perf_counter() - due))
    await task
    return f"others waited {quantiles(waits, n=100, method='inclusive')[98]:.0f} ms at p99"
