"""The index's interface: messages and documents in, hits out."""

import asyncio
import time
import uuid
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeVar

from grokdesk.agent.store.threads import erase_copies
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database, Repository, marks, read_only, transaction_on
from grokdesk.features.knowledge.index import entries
from grokdesk.features.knowledge.index.conversations import MAX_GAP_SECONDS
from grokdesk.features.knowledge.index.entries import IN_CHANNEL, IN_SOURCE, LOCK, NAMED
from grokdesk.features.knowledge.index.forgetting import without_erased
from grokdesk.features.knowledge.index.ranking import rank
from grokdesk.features.knowledge.records import (
    Channel,
    Counts,
    Document,
    Hit,
    Message,
    Passage,
    Query,
)
from grokdesk.features.knowledge.settings import knowledge_settings
from grokdesk.records import Json

T = TypeVar("T")
Rows = dict[Document, list[Json]]  # each file's entries

MESSAGES_AT_ONCE = 1000
PASSAGES_AT_ONCE = 100
NEIGHBOURS = 3  # on each side of a hit
MAX_REPLIES = 10  # after a hit


class Index(Repository):
    """Give it the manifest, and it keeps to `knowledge.slack.max_age_days`."""

    def __init__(self, db: Database, manifest_file: ManifestFile | None = None) -> None:
        super().__init__(db)
        self._manifest_file = manifest_file
        self._rests_until = 0.0

    def oldest(self) -> float:
        """The time before which no message is kept."""
        if not self._manifest_file:
            return 0
        return knowledge_settings(self._manifest_file.current).slack.oldest(time.time())

    async def put_messages(self, messages: Iterable[Message], seen_at: float) -> None:
        """Add or update messages, as Slack showed them at `seen_at`.

        An older copy replaces no newer one, and brings back nothing deleted or forgotten. Those
        of a channel that was never put, or has been dropped, are skipped.
        """
        oldest = self.oldest()
        recent = (message for message in messages if float(message.ts) >= oldest)
        while batch := list(islice(recent, MESSAGES_AT_ONCE)):
            # Outside the transaction, which leaves other writers their turn.
            rows = await asyncio.to_thread(entries.message_entries, batch, seen_at)
            await self._put_messages(rows)

    @transaction_on(LOCK)
    def _put_messages(self, rows: dict[Message, Json]) -> None:
        channels: dict[str, dict[str, Message]] = defaultdict(dict)
        for message in sorted(without_erased(self.db, [*rows]), key=lambda each: each.edited_at):
            channels[message.channel][message.ts] = message
        new = []
        for channel, by_ts in channels.items():
            known = "select number from knowledge_scopes where channel = ?"
            if not (scope := self.db.value(known, channel)):
                continue
            sql = f"select * from knowledge_entries where scope = ? and item in ({marks([*by_ts])})"
            stored = {row["item"]: row for row in self.db.rows(sql, scope, *by_ts)}
            for ts, message in by_ts.items():
                entry = rows[message] | {"scope": scope}
                # A message edited to nothing keeps an empty row, which bars its older copies.
                is_wanted = message.text or message.edited_at
                if self._make_way(message.id, stored[ts], entry) if ts in stored else is_wanted:
                    new.append(entry)
        entries.add_entries(self.db, new)

    def _make_way(self, id: str, old: Json, new: Json) -> bool:
        """Delete a stored message if this copy is to replace it, and say whether it is."""
        if (new["edited_at"], new["confirmed_at"]) < (old["edited_at"], old["confirmed_at"]):
            return False
        if old["body"] != new["body"]:
            erase_copies(self.db, id)
        if any(old[field] != new[field] for field in ("body", "author", "user_id", "thread")):
            return bool(entries.delete_entries(self.db, "id = ?", old["id"]))
        sql = "update knowledge_entries set edited_at = ?, confirmed_at = ? where id = ?"
        self.db.defer(sql, new["edited_at"], new["confirmed_at"], old["id"])
        return False

    @transaction_on(LOCK)
    def remove_message(self, channel: str, ts: str) -> None:
        """Remove a deleted message for good."""
        self.db.defer_insert("knowledge_deletions", message=f"{channel}:{ts}")
        entries.delete_entries(self.db, f"{IN_CHANNEL} and item = ?", channel, ts)
        erase_copies(self.db, f"{channel}:{ts}")

    @transaction_on(LOCK)
    def put_channel(self, id: str, name: str, is_private: bool) -> None:
        was_public = "select 1 from knowledge_scopes where channel = ? and is_private = 0"
        if is_private and self.db.value(was_public, id):
            erase_copies(self.db, f"{id}:")  # they are in threads that others can read
        sql = "update knowledge_scopes set name = ?, is_private = ? where number = ?"
        self.db.defer(sql, name, is_private, entries.scope_number(self.db, channel=id))

    @read_only
    def channels(self) -> list[Channel]:
        rows = self.db.rows("select * from knowledge_scopes where channel <> '' order by name")
        return [Channel(r["channel"], r["name"], bool(r["is_private"]), r["entries"]) for r in rows]

    async def drop_channel(self, id: str) -> None:
        await self._detach(id, "")
        await self._finish_drops()

    async def expire(self, before: float) -> None:
        """Delete the messages from before a time, and what a drop that was cut short has left."""
        await self._finish_drops()
        old, ts = "item < ?", f"{before:017.6f}"  # as text, a ts has had ten digits since 2001
        find = f"""select number from knowledge_scopes where channel <> ''
            and exists (select 1 from knowledge_entries where scope = number and {old})"""
        for scope in await self.db.read(partial(self.db.column, find, ts)) if before > 0 else ():
            await self._delete(f"scope = ? and {old}", scope, ts)

    async def put_document(
        self,
        source: str,
        path: str,
        title: str,
        modified: float,
        fingerprint: str,
        passages: Sequence[Passage],
        problem: str = "",
    ) -> None:
        """Add or replace a file. A long one takes steps, and gets its fingerprint in the last."""
        await self.put_documents(
            [(Document(source, path, title, modified, fingerprint, problem), passages)]
        )

    async def put_documents(self, files: Iterable[tuple[Document, Sequence[Passage]]]) -> None:
        """Short files share a step, since each step rewrites the postings of all its terms."""
        group: Rows = {}
        for document, passages in files:
            file, rows = await asyncio.to_thread(entries.document_entries, document, passages)
            if sum(map(len, group.values())) + len(rows) > PASSAGES_AT_ONCE:
                await self._put_group(group)
                group = {}
            group[file] = rows
        await self._put_group(group)

    async def _put_group(self, group: Rows) -> None:
        if len(group) > 1:
            group = await self._in_turn(partial(self._add_new, group))
        for file, rows in group.items():
            draft = replace(file, fingerprint=f"unfinished {uuid.uuid4()}")
            while not await self._in_turn(partial(self._start_document, file, draft, rows)):
                pass
            for start in range(PASSAGES_AT_ONCE, len(rows), PASSAGES_AT_ONCE):
                await self._in_turn(partial(self._continue_document, file, draft, rows[start:]))

    async def _in_turn(self, step: Callable[[], Awaitable[T]]) -> T:
        """SQLite has one writer, so after each step others have it for as long as the step took."""
        await asyncio.sleep(0 if self.db.is_shared else self._rests_until - time.monotonic())
        began = time.monotonic()
        result = await step()
        self._rests_until = 2 * time.monotonic() - began
        return result

    @transaction_on(LOCK)
    def _add_new(self, group: Rows) -> Rows:
        """Add the files of which nothing is stored, and return the others."""
        db, known, new = self.db, {}, []
        added = {file: db.defer_insert("knowledge_documents", **vars(file)) for file in group}
        scopes = {name: entries.scope_number(db, source=name) for name in {f.source for f in group}}
        for file, rows in group.items():
            if added[file].count():
                new += [row | {"scope": scopes[file.source]} for row in rows]
            else:
                known[file] = rows
        entries.add_entries(db, new)
        return known

    @transaction_on(LOCK)
    def _start_document(self, file: Document, draft: Document, rows: list[Json]) -> bool:
        """False means that more of the old passages have to be deleted first."""
        deleted = entries.delete_entries(
            self.db, f"{IN_SOURCE} and item = ?", file.source, file.path
        )
        if deleted:
            erase_copies(self.db, f"documents/{file.source}/{file.path}")
        is_clear = deleted < entries.DELETIONS_AT_ONCE
        self._add_passages(file if is_clear else draft, draft, rows if is_clear else [])
        return is_clear

    @transaction_on(LOCK)
    def _continue_document(self, file: Document, draft: Document, rows: list[Json]) -> None:
        sql = "select fingerprint from knowledge_documents where source = ? and path = ?"
        # Another process may have taken the file over.
        if self.db.value(sql, file.source, file.path) == draft.fingerprint:
            self._add_passages(file, draft, rows)

    def _add_passages(self, file: Document, draft: Document, rows: list[Json]) -> None:
        db, key = self.db, (file.source, file.path)
        db.defer("delete from knowledge_documents where source = ? and path = ?", *key)
        db.defer_insert("knowledge_documents", **vars(draft if rows[PASSAGES_AT_ONCE:] else file))
        scope = entries.scope_number(db, source=file.source)
        entries.add_entries(db, [row | {"scope": scope} for row in rows[:PASSAGES_AT_ONCE]])

    async def remove_document(self, source: str, path: str) -> None:
        key, row = (source, entries.storable(path)), "where source = ? and path = ?"
        await self._write(f"update knowledge_documents set fingerprint = '' {row}", *key)
        await self._delete(f"{IN_SOURCE} and item = ?", *key)
        await self._forget_document(*key)

    @transaction_on(LOCK)
    def _forget_document(self, source: str, path: str) -> None:
        self.db.defer("delete from knowledge_documents where source = ? and path = ?", source, path)
        erase_copies(self.db, f"documents/{source}/{path}")
        self.db.request_scrub()

    @read_only
    def documents(self, source: str) -> list[Document]:
        sql = "select * from knowledge_documents where source = ? order by path"
        return [Document(**row) for row in self.db.rows(sql, source)]

    @read_only
    def sources(self) -> list[str]:
        return self.db.column("select source from knowledge_scopes where source <> '' order by 1")

    async def drop_source(self, source: str) -> None:
        await self._detach("", source)
        await self._finish_drops()

    @read_only
    def keyword_search(self, query: Query) -> list[Hit]:
        """The best hits first. A file gives at most one."""
        return rank(self.db, query, self.oldest())

    @read_only
    def texts(self, ids: Iterable[str]) -> dict[str, str]:
        """The present text of those of these messages, each CHANNEL:ts, that are still here."""
        sql = f"select body from knowledge_entries where {IN_CHANNEL} and item = ?"
        asked = {id: self.db.defer(sql, *id.split(":")) for id in ids}
        return {id: text for id, result in asked.items() if (text := result.value())}

    @read_only
    def around(self, hit: Hit) -> list[Hit]:
        """A message with its thread, or else its neighbours, in order. A file has none."""
        if not hit.channel:
            return []
        side = partial(self._messages, hit.channel)
        root = hit.thread or hit.ts
        found = [
            *side("item = ?", root, limit=1),
            *side("thread = ? and at <= ?", root, hit.at, limit=NEIGHBOURS + 1, newest=True),
            *side("thread = ? and at > ?", root, hit.at, limit=MAX_REPLIES),
        ]
        if not hit.thread and len(found) == 1:
            near, gap = "thread = '' and at > ? and at < ?", MAX_GAP_SECONDS
            found += side(near, hit.at - gap, hit.at, limit=NEIGHBOURS, newest=True)
            found += side(near, hit.at, hit.at + gap, limit=NEIGHBOURS)
        return sorted(found, key=lambda message: float(message.ts))

    @read_only
    def latest(self, channel: str, since: float, before: float, limit: int) -> list[Hit]:
        """The last top-level messages of a period, oldest first."""
        period = "thread = '' and at >= ? and at < ?"
        return self._messages(channel, period, since, before, limit=limit, newest=True)[::-1]

    @read_only
    def counts(self) -> Counts:
        scopes = self.db.rows("select * from knowledge_scopes where channel is not null")
        messages = [scope["entries"] for scope in scopes if scope["channel"]]
        documents = self.db.value("select count(*) from knowledge_documents where problem = ''")
        passages = sum(scope["entries"] for scope in scopes if not scope["channel"])
        return Counts(len(messages), sum(messages), documents, passages)

    def _messages(
        self, channel: str, where: str, *values: object, limit: int, newest: bool = False
    ) -> list[Hit]:
        order = "" if where == "item = ?" else f"order by at {'desc' if newest else ''}"
        sql = f"select * from {NAMED} where {IN_CHANNEL} and {where} and body <> '' {order} limit ?"
        rows = self.db.rows(sql, channel, *values, limit)
        return [entries.as_hit(row) for row in rows if row["at"] >= self.oldest()]

    async def _delete(self, where: str, *values: object) -> None:
        while await self.db.run(partial(entries.delete_entries, self.db, where, *values), [LOCK]):
            pass

    @transaction_on(LOCK)
    def _detach(self, channel: str, source: str) -> None:
        """Put a channel or a source out of every search's reach at once."""
        sql = "update knowledge_scopes set channel = null, source = null"
        self.db.defer(f"{sql} where channel = ? and source = ?", channel, source)
        self.db.defer("delete from knowledge_documents where source = ?", source)
        erase_copies(self.db, f"{channel}:" if channel else f"documents/{source}")

    async def _finish_drops(self) -> None:
        detached = "select number from knowledge_scopes where channel is null"
        for number in await self.db.read(partial(self.db.column, detached)):
            await self._delete("scope = ?", number)
            await self._write("delete from knowledge_scopes where number = ?", number)

    @transaction_on(LOCK)
    def _write(self, sql: str, *values: object) -> None:
        if self.db.execute(sql, *values):
            self.db.request_scrub()
