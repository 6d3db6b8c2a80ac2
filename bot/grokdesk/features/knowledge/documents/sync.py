"""Brings the index up to date with each source's folder, reading only the files that changed."""

import asyncio
import hashlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from grokdesk.config import ManifestFile
from grokdesk.errors import FileUnreadable
from grokdesk.features.knowledge.documents.folder import (
    FOLDER,
    File,
    content_of,
    list_folder,
    reason,
)
from grokdesk.features.knowledge.documents.reading import read_files, title_from_name
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.records import Document
from grokdesk.features.knowledge.settings import Source, knowledge_settings

GRACE_SECONDS = 3600  # a drive that is back within this time need not be read again
MAX_BATCH_FILES = 100
MAX_BATCH_BYTES = 4 * 2**20


class Fingerprint(NamedTuple):
    """What a stored document was made from."""

    origin: str  # a digest of the source's `path`
    stamp: str = ""
    digest: str = ""  # of the content, or of the reason why there is none

    def __str__(self) -> str:
        return ":".join(self)


@dataclass
class Changes:
    """What the index lacks, or should no longer hold, of one source."""

    name: str
    origin: str
    known: dict[str, Fingerprint]
    gone: list[str] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    files: dict[str, File] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.gone or self.problems or self.files)


class Outcome(NamedTuple):
    read: int = 0
    removed: int = 0
    lost_folder: bool = False  # in this sync, and not before


class DocumentSync:
    def __init__(self, index: Index, manifest_file: ManifestFile) -> None:
        self._index = index
        self._manifest_file = manifest_file
        # Files that were touched but not changed, as by a checkout. Replicas' stamps may differ,
        # so these stay out of the database.
        self._unchanged: dict[tuple[str, str], Fingerprint] = {}

    @property
    def sources(self) -> dict[str, Source]:
        return knowledge_settings(self._manifest_file.current).sources

    async def is_behind(self) -> bool:
        if await self._former_sources():
            return True
        return any([await self._changes(name, source) for name, source in self.sources.items()])

    async def sync(
        self, progress: Callable[[str, int, int], None] = lambda *_: None
    ) -> dict[str, Outcome]:
        """`progress` is given a source's name, the files done, and the number to do."""
        for name in await self._former_sources():
            await self._index.drop_source(name)
        pending = [await self._changes(name, source) for name, source in self.sources.items()]
        for changes in pending:  # no removal waits for a slow file
            for path in changes.gone:
                await self._index.remove_document(changes.name, path)
        outcomes = {}
        for changes in pending:
            for path, problem in changes.problems.items():
                await self._put_problem(changes, path, problem)
            done = read = 0
            for batch in _batches(changes.files):
                read += await self._read(changes, batch)
                progress(changes.name, done := done + len(batch), len(changes.files))
            removed = len(set(changes.gone) - {FOLDER})
            outcomes[changes.name] = Outcome(read, removed, FOLDER in changes.problems)
        return outcomes

    async def _former_sources(self) -> set[str]:
        return set(await self._index.sources()) - set(self.sources)

    async def _changes(self, name: str, source: Source) -> Changes:
        stored = {each.path: each for each in await self._index.documents(name)}
        known = {path: Fingerprint(*each.fingerprint.split(":")) for path, each in stored.items()}
        origin = _digest(source.path.encode())
        # Another folder's documents must not be searched under this one's rights.
        changes = Changes(name, origin, {p: f for p, f in known.items() if f.origin == origin})
        folder = source.folder(self._manifest_file.path)
        try:
            listing = await asyncio.to_thread(list_folder, folder)
        except OSError as error:
            files, problems = {}, {FOLDER: reason(error)}
            since = stored[FOLDER].modified if FOLDER in changes.known else time.time()
            kept = {*changes.known} if time.time() < since + GRACE_SECONDS else {FOLDER}
        else:
            files, problems = listing.files, listing.problems
            kept = {*files, *problems} & {*changes.known}
        changes.gone = [path for path in known if path not in kept]
        for path, problem in problems.items():
            if changes.known.get(path) != _of_problem(origin, problem):
                changes.problems[path] = problem
        for path, file in files.items():
            last = changes.known.get(path, Fingerprint(origin))
            current = last._replace(stamp=file.stamp)
            if current not in (last, self._unchanged.get((name, path))):
                changes.files[path] = file
        return changes

    async def _read(self, changes: Changes, files: dict[str, File]) -> int:
        contents, fingerprints = {}, {}
        for path, file in files.items():
            try:
                content = await asyncio.to_thread(content_of, file)
            except (OSError, FileUnreadable) as error:
                problem = reason(error) if isinstance(error, OSError) else str(error)
                fingerprint = _of_problem(changes.origin, problem)
                if changes.known.get(path) != fingerprint:
                    await self._put_problem(changes, path, problem)
                if isinstance(error, PermissionError):  # any other may pass by itself
                    self._unchanged[changes.name, path] = fingerprint._replace(stamp=file.stamp)
                continue
            digest = await asyncio.to_thread(_digest, content)
            fingerprint = Fingerprint(changes.origin, file.stamp, digest)
            if path in changes.known and changes.known[path].digest == digest:
                self._unchanged[changes.name, path] = fingerprint
            else:
                contents[path], fingerprints[path] = content, fingerprint
        readings = await read_files(contents, self._manifest_file.secrets)
        await self._index.put_documents(
            (
                Document(
                    changes.name, path, title, files[path].modified, str(fingerprints[path]), fault
                ),
                passages,
            )
            for path, (title, passages, fault) in readings.items()
        )
        return len(readings)

    async def _put_problem(self, changes: Changes, path: str, problem: str) -> None:
        title, fingerprint = title_from_name(path), str(_of_problem(changes.origin, problem))
        await self._index.put_document(
            changes.name, path, title, time.time(), fingerprint, (), problem
        )


def _batches(files: dict[str, File]) -> Iterator[dict[str, File]]:
    batch: dict[str, File] = {}
    for path, file in sorted(files.items()):
        size = sum(each.size for each in batch.values()) + file.size
        if batch and (len(batch) == MAX_BATCH_FILES or size > MAX_BATCH_BYTES):
            yield batch
            batch = {}
        batch[path] = file
    if batch:
        yield batch


def _of_problem(origin: str, problem: str) -> Fingerprint:
    return Fingerprint(origin, digest=_digest(problem.encode()))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
