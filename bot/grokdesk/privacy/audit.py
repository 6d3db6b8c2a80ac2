"""The audit log. The database refuses any change to a row but the blanking of its arguments."""

import json
import time
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial

from grokdesk.db.database import Database, Repository, marks, read_only, transaction
from grokdesk.db.schema import Erasure
from grokdesk.records import Call, Json

PAGE_ROWS = 1000
BLANKS_AT_ONCE = 200
_HAS_ARGUMENTS = "kind in ('action', 'tool') and arguments is not null"


@dataclass(frozen=True, kw_only=True)
class Entry:
    at: float = field(default_factory=time.time)
    kind: str  # one of the AUDIT_KINDS in its writer's tables.py
    user_id: str
    channel: str = ""
    thread: str = ""
    action: str = ""
    arguments: str | None = None  # None once erased
    approver: str = ""  # who decided its card, either way
    outcome: str = "done"
    ticks: int | None = None  # the cost of the model request that made the call


def add_entry(
    db: Database, key: str, entry: Entry, turn: str = "", *, is_effect: bool = False
) -> bool:
    """Append an entry. False means that the log already has one with this key."""
    return db.insert("audit", key=key, turn=turn, is_effect=int(is_effect), **asdict(entry))


def audit_call(db: Database, call: Call) -> None:
    entry = Entry(
        kind="action",
        user_id=call.user,
        channel=call.place.channel,
        thread=call.place.thread,
        action=call.name,
        arguments=call.arguments or None,
        approver=call.decided_by,
        outcome=str(call.outcome),
        ticks=call.ticks,
    )
    if call.revision:  # written with the call's own row, so that erasure treats the two alike
        first = replace(
            entry,
            arguments=call.first_arguments or None,
            approver=call.edited_by,
            outcome="edited",
            ticks=None,
        )
        add_entry(db, f"edit:{call.id}", first, call.turn, is_effect=call.had_effect)
    add_entry(db, f"call:{call.id}", entry, call.turn, is_effect=call.had_effect)


def blank_arguments(
    db: Database, condition: str, *values: object, effects_too: bool = True
) -> None:
    """Erase the arguments of the calls that match an SQL condition."""
    if not effects_too:  # otherwise a member could run an action, then hide what it did
        ran = "outcome in ('done', 'outcome unknown', 'edited') or action like 'mcp.%'"
        condition += f" and not (is_effect = 1 and ({ran}))"
    db.defer(f"update audit set arguments = null where {condition} and {_HAS_ARGUMENTS}", *values)


async def blank_in_batches(db: Database, erasure: Erasure, last_request: int) -> None:
    """Erase the arguments of a person's or a thread's calls, but not those of later turns."""
    wanted = {"user_id": erasure.user} if erasure.user else {}
    if erasure.place:
        wanted |= {"channel": erasure.place.channel, "thread": erasure.place.thread}
    covered = f"""select id from audit
        where {" and ".join(f"{column} = ?" for column in wanted)} and {_HAS_ARGUMENTS}
        and not exists (select 1 from requests where key = audit.turn and id > ?)"""

    def blank(ids: Sequence[int]) -> None:
        blank_arguments(db, f"id in ({marks(ids)})", *ids, effects_too=erasure.by_admin)
        db.request_scrub()

    ids = await db.read(partial(db.column, covered, *wanted.values(), last_request))
    for start in range(0, len(ids), BLANKS_AT_ONCE):
        await db.run(partial(blank, ids[start : start + BLANKS_AT_ONCE]), [])


def note_manifest(db: Database, settings: Json, by: str) -> None:
    """Log how these settings, by path, differ from the last that were noted."""
    last = db.value("select settings from last_manifest")
    db.execute("delete from last_manifest")
    db.insert("last_manifest", settings=json.dumps(settings))
    if last and (changes := _changes(json.loads(last), settings)):
        entry = Entry(kind="manifest", user_id=by, arguments=json.dumps(changes))
        add_entry(db, uuid.uuid4().hex, entry)


class Audit(Repository):
    @transaction
    def note_call(self, call: Call) -> None:
        """Log a call that has no row in `calls`."""
        audit_call(self.db, call)

    @transaction
    def note_manifest(self, settings: Json, by: str) -> None:
        note_manifest(self.db, settings, by)

    async def entries(
        self, equal: Mapping[str, str], since: float = 0, until: float = float("inf")
    ) -> AsyncIterator[Entry]:
        """The entries whose fields have these values, oldest first."""
        # By ranges of ids, so that no snapshot is held for long.
        for start in range(0, await self._last_id(), PAGE_ROWS):
            for entry in await self._page(start, equal, since, until):
                yield entry

    @read_only
    def _last_id(self) -> int:
        return self.db.value("select max(id) from audit") or 0

    @read_only
    def _page(self, start: int, equal: Mapping[str, str], *period: float) -> list[Entry]:
        rows = self.db.rows(
            f"""select {", ".join(Entry.__annotations__)} from audit
                where id > ? and id <= ? and at >= ? and at < ?
                {"".join(f" and {name} = ?" for name in equal)} order by id""",
            start,
            start + PAGE_ROWS,
            *period,
            *equal.values(),
        )
        return [Entry(**row) for row in rows]


def _changes(old: Json, new: Json) -> Json:
    """Each changed setting's old and new value. An absent one is left out, not shown as null."""
    sides = {
        path: {name: side[path] for name, side in (("old", old), ("new", new)) if path in side}
        for path in sorted(old | new)
    }
    return {p: both for p, both in sides.items() if len(both) == 1 or old[p] != new[p]}
