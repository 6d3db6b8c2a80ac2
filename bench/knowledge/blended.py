"""python -m bench.knowledge.blended: times blended searches in a large invented workspace.

The vectors are invented too, as noise around topics, so the model's own time is not included.
"""

import asyncio
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import quantiles

import click
import numpy as np

from bench.knowledge.scale import CHANNELS, START, USERS, Language
from grokdesk.db.location import open_database
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.records import Message, Query
from grokdesk.features.knowledge.semantic.blend import blend
from grokdesk.features.knowledge.semantic.store import VectorStore
from grokdesk.features.knowledge.semantic.vectors import SignCache, packed
from grokdesk.features.knowledge.semantic.worker import Profile, Vectors

DIMENSIONS, TOPICS, QUERIES, AT_ONCE = 384, 1000, 100, 8192
PROFILE = Profile("invented", np.zeros(DIMENSIONS, np.float32), 0.0)


class Meanings:
    def __init__(self) -> None:
        self._random = np.random.default_rng(1)
        self._topics = self._noise(TOPICS)

    def draw(self, count: int) -> Vectors:
        vectors = self._topics[self._random.integers(TOPICS, size=count)] + self._noise(count)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def _noise(self, count: int) -> Vectors:
        return self._random.random((count, DIMENSIONS), np.float32) - np.float32(0.5)


async def measure(location: str, messages: int) -> None:
    language, meanings, channels = Language(), Meanings(), list(CHANNELS.values())
    async with open_database(location) as db:
        index, store, signs = Index(db), VectorStore(db), SignCache()
        for name, channel in CHANNELS.items():
            await index.put_channel(channel, name, False)
            await index.put_messages(_history(language, channel, messages // len(channels)), 1)
        await store.switch_to("invented", PROFILE.fingerprint)
        while (pending := await store.pending(AT_ONCE))[1]:
            state, entries = pending
            await store.add(state, packed(entries, meanings.draw(len(entries)), PROFILE))
        started = time.perf_counter()
        await db.read(partial(signs.refresh, db))
        print(f"Loading {len(signs):,} vectors' signs: {time.perf_counter() - started:.2f} s")
        for kind, allowed in {"400 channels": channels[:400], "one channel": channels[:1]}.items():
            times = []
            for vector in meanings.draw(QUERIES):
                query, started = Query(language.say(2, 14), set(allowed)), time.perf_counter()
                await db.read(partial(blend, db, query, 0, vector, PROFILE, signs))
                times.append(1000 * (time.perf_counter() - started))
            cuts = quantiles(times, n=20)
            print(f"Blended search of {kind}: p50 {cuts[9]:.0f} ms, p95 {cuts[18]:.0f} ms")


def _history(language: Language, channel: str, count: int) -> Sequence[Message]:
    people = language.random.choices(list(USERS.items()), k=count)
    return [
        Message(channel, f"{START + 600 * n}.000100", "", user, name, language.say(3, 30))
        for n, (name, user) in enumerate(people)
    ]


@click.command()
@click.option("--messages", default=1_000_000)
@click.option("--database", default="", help="An empty PostgreSQL database to measure on.")
def main(messages: int, database: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(database or str(Path(folder, "grokdesk.db")), messages))


if __name__ == "__main__":
    main()
