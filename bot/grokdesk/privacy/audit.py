"""The audit log. The database refuses any change to a row but the blanking of its arguments."""

import json
import time
import uuid
from collections.abc import AsyncIterator, Mapping
from dataclasses import asdict, dataclass, field

from grokdesk.db.database import Database, Repository, transaction
from grokdesk.records import Call, Json

PAGE_ROWS = 1000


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
    add_entry(db, f"call:{call.id}", entry, call.turn, is_effect=call.had_effect)


def blank_arguments(
    db: Database, condition: str, *values: object, effects_too: bool = True
) -> None:
    """Erase the arguments of the calls that match an SQL condition."""
    if not effects_too:  # otherwise a member could run an action, then hide what it did
        ran = "outcome in ('done', 'outcome unknown') or action like 'mcp.%'"
        condition += f" and not (is_effect = 1 and ({ran}))"
    db.execute(
        f"""update audit set arguments = null
            where {condition} and kind in ('action', 'tool') and arguments is not null""",
        *values,
    )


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
        # By ranges of ids, so that even a rare match never keeps the bot waiting.
        for start in range(0, await self._last_id(), PAGE_ROWS):
            for entry in await self._page(start, equal, since, until):
                yield entry

    @transaction
    def _last_id(self) -> int:
        return self.db.value("select max(id) from audit") or 0

    @transaction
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
