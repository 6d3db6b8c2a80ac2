"""Follows `knowledge.embedding_model`: loads the model, fills in vectors, and blends searches."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

import structlog

from grokdesk.agent.store.claims import Claims
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import StoreUnavailable
from grokdesk.extras import needs_extra
from grokdesk.features.knowledge.records import Hit, Query
from grokdesk.features.knowledge.semantic.store import VectorStore
from grokdesk.features.knowledge.semantic.worker import ModelError, Profile, Worker, has_libraries
from grokdesk.features.knowledge.settings import Knowledge, knowledge_settings

if TYPE_CHECKING:
    from grokdesk.features.knowledge.semantic.vectors import SignCache

ENTRIES_AT_ONCE = 256
LEASE = "knowledge:vectors"
LEASE_SECONDS = 30  # how long a crashed process keeps the others out
POLL_SECONDS = 1.0
PROGRESS_SECONDS = 5
RETRY_SECONDS = 60.0
MAX_QUERY_SECONDS = 2.0  # after which keywords answer

log = structlog.get_logger()


@dataclass(frozen=True)
class _Model:
    name: str
    worker: Worker
    profile: Profile
    signs: "SignCache"


class SemanticSearch:
    """Search by meaning. The bot runs `run` as a task; a command uses `loaded` or `fill`."""

    def __init__(self, db: Database, manifest_file: ManifestFile) -> None:
        self._db, self._manifest_file = db, manifest_file
        self._store, self._claims = VectorStore(db), Claims(db)
        self._holder = uuid.uuid4().hex
        self._model: _Model | None = None

    @property
    def _name(self) -> str:
        settings = knowledge_settings(self._manifest_file.current)
        return (settings.is_on and settings.embedding_model) or ""

    async def search(self, query: Query, oldest: float) -> list[Hit] | None:
        """Blended hits, or None if keywords must answer alone."""
        if not (model := self._model) or model.name != self._name:
            return None
        from grokdesk.features.knowledge.semantic.blend import blend

        try:
            async with asyncio.timeout(MAX_QUERY_SECONDS):
                vector = await model.worker.embed_query(query.text)
        except (ModelError, TimeoutError) as error:
            log.warning("searched by keywords alone", reason=str(error) or "the model is slow")
            return None
        if vector is None:
            return None
        db = self._db
        return await db.read(lambda: blend(db, query, oldest, vector, model.profile, model.signs))

    async def run(self) -> None:
        """Keep the manifest's model loaded, and every entry's vector made."""
        while True:
            if name := self._name:
                await self._serve(name)
                continue
            settings = knowledge_settings(self._manifest_file.current)
            if settings.is_on and (await self._store.state()).model:
                await self._store.switch_to("", "")
            await self._until_changed(settings)

    async def _until_changed(self, settings: Knowledge) -> None:
        edited = asyncio.Event()

        def on_change(*_: object) -> None:
            edited.set()

        self._manifest_file.on_change.append(on_change)
        try:
            while knowledge_settings(self._manifest_file.current) == settings:
                await edited.wait()
                edited.clear()
        finally:
            self._manifest_file.on_change.remove(on_change)

    @asynccontextmanager
    async def loaded(self) -> AsyncIterator[str]:
        """Keep the model loaded during a block. Yields why it cannot be loaded, or ""."""
        async with AsyncExitStack() as stack:
            problem = ""
            try:
                if name := self._name:
                    await stack.enter_async_context(self._load(name))
            except ModelError as error:
                problem = explain(name, str(error))
            yield problem

    async def fill(self, on_progress: Callable[[int, int], None] = lambda *_: None) -> None:
        """Make the vectors that are missing. If the model cannot be used, `status` says why."""
        if not (name := self._name):
            return
        report_at = time.monotonic() + PROGRESS_SECONDS
        try:
            async with self._load(name) as model, self._filling(model):
                while await self._step(model):
                    if time.monotonic() >= report_at:
                        on_progress(*await self._store.progress())
                        report_at = time.monotonic() + PROGRESS_SECONDS
        except ModelError as error:
            await self._store.note_problem(name, str(error))

    async def status(self) -> str:
        """One line on whether searches are blended, and if not, why."""
        if not (name := self._name):
            return "No embedding model is in use."
        state = await self._store.state()
        if problem := missing_extra() or (state.problem if state.failed_model == name else ""):
            return explain(name, problem)
        if state.model != name or not state.fingerprint:
            return (
                f"Keywords only, until {name} has loaded. "
                "The bot loads it, and so does `grokdesk knowledge sync`."
            )
        done, total = await self._store.progress()
        return f"Keywords and {name}: {done:,} of {total:,} messages and passages have vectors."

    async def _serve(self, name: str) -> None:
        """Work with this model until the manifest names another, or it is time to try again."""
        try:
            async with self._load(name) as model, self._filling(model):
                log.info("embedding model loaded", model=name)
                while self._name == name:
                    model.worker.check()
                    with suppress(StoreUnavailable):
                        # Without this, what was erased would stay in memory until a search.
                        await self._db.read(lambda: model.signs.refresh(self._db))
                        if await self._step(model):
                            continue
                    await asyncio.sleep(POLL_SECONDS)
        except ModelError as error:
            log.warning("embedding model unusable", reason=explain(name, str(error)))
            await self._store.note_problem(name, str(error))
            with suppress(TimeoutError):
                async with asyncio.timeout(RETRY_SECONDS):
                    if self._name == name:
                        await self._until_changed(knowledge_settings(self._manifest_file.current))

    @asynccontextmanager
    async def _load(self, name: str) -> AsyncIterator[_Model]:
        if problem := missing_extra():
            raise ModelError(problem)
        async with Worker() as worker:
            profile = await worker.load(name, self._manifest_file.path.parent)
            vectors = await asyncio.to_thread(import_module, f"{__package__}.vectors")
            self._model = model = _Model(name, worker, profile, vectors.SignCache())
            try:
                yield model
            finally:
                self._model = None

    @asynccontextmanager
    async def _filling(self, model: _Model) -> AsyncIterator[None]:
        """Make this the model of the stored vectors, and give up the lease afterwards."""
        if model.name == self._name:
            await self._store.note_problem("", "")
            await self._store.switch_to(model.name, model.profile.fingerprint)
        try:
            yield
        finally:
            with suppress(StoreUnavailable):
                await self._claims.release(LEASE, self._holder)

    async def _step(self, model: _Model) -> bool:
        """Make a batch of vectors, or wait for the process that is. False if none is missing."""
        from grokdesk.features.knowledge.semantic.vectors import with_vectors

        state, entries = await self._store.pending(ENTRIES_AT_ONCE)
        if state.fingerprint != model.profile.fingerprint:
            if model.name != self._name:
                return False
            if state.model == model.name and state.fingerprint:
                # Another process loaded other weights under this name. Those loaded last stay, or
                # two replicas would delete each other's vectors for ever.
                return False
            await self._store.switch_to(model.name, model.profile.fingerprint)
        elif not entries:
            return False
        elif await self._claims.take(LEASE, self._holder, LEASE_SECONDS):
            await self._store.add(state, await with_vectors(model.worker, model.profile, entries))
            if len(entries) < ENTRIES_AT_ONCE:
                await self._claims.release(LEASE, self._holder)
        else:
            await asyncio.sleep(POLL_SECONDS)
        return True


def missing_extra() -> str:
    return "" if has_libraries() else needs_extra("it", "semantic")


def explain(name: str, problem: str) -> str:
    return f"Keywords only, since the embedding model {name} cannot be used: {problem}"
