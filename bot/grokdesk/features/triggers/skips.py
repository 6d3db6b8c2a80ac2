"""Counts what a trigger skips, in one notice for each storm that is kept up to date."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from uuid import uuid4

from grokdesk.agent.access import Access
from grokdesk.db.database import Database, Repository, transaction_on
from grokdesk.errors import ChatRefused
from grokdesk.features.triggers.records import Trigger
from grokdesk.features.triggers.store import Triggers, trigger_lock
from grokdesk.policy import Converse, PolicyContext
from grokdesk.records import Json, Notice, Request, ThreadRef
from grokdesk.runtime.queue import add_request
from grokdesk.slack.pacing import low_priority
from grokdesk.text import counted

Reason = Literal["repeats", "over_rate", "over_limit"]  # each is a column of trigger_skips

FIRST_NOTICE_SECONDS = 2
UPDATE_SECONDS = 10
QUIET_SECONDS = 3600  # a skip after so long without one belongs to a new storm

NOUNS = {"message": "message", "reaction": "reaction", "webhook": "alert"}
WHY = {
    "repeats": "because I was already looking into the same thing",
    "over_rate": "because more came than I may look into in so short a time",
    "over_limit": "because the spending limit for this work is reached",
}


@dataclass(frozen=True, kw_only=True)
class SkipsDue(Request, kind="trigger_skips"):
    """Post or update a notice of what was skipped."""

    is_long_running = True  # it waits for spare quota

    trigger: str
    notice: str  # its key
    is_update: bool


def count_skip(
    db: Database, trigger_id: str, channel: str, reason: Reason, now: float, limit: str = ""
) -> list[Request]:
    """Count one skip, under the trigger's lock. Returns the requests to wake.

    `limit` names a spending limit and its day, which has a notice of its own.
    """
    rows = db.rows(
        """select key, is_due from trigger_skips where trigger_id = ? and channel = ?
           and spent_limit = ? and (spent_limit <> '' or last_at > ?)""",
        *(trigger_id, channel, limit, now - QUIET_SECONDS),
    )
    key = rows[0]["key"] if rows else f"skipped:{uuid4().hex}"
    db.defer(
        f"""insert into trigger_skips (key, trigger_id, channel, spent_limit, last_at, {reason})
            values (?, ?, ?, ?, ?, 1) on conflict (key) do update
            set {reason} = trigger_skips.{reason} + 1, last_at = excluded.last_at, is_due = 1""",
        *(key, trigger_id, channel, limit, now),
    )
    if rows and rows[0]["is_due"]:
        return []
    timer = SkipsDue(
        f"skips:{uuid4().hex}",
        "",
        ThreadRef("", key.replace(":", "-")),
        due_at=now + (UPDATE_SECONDS if rows else FIRST_NOTICE_SECONDS),
        trigger=trigger_id,
        notice=key,
        is_update=bool(rows),
    )
    db.lock(timer.place)
    add_request(db, timer)
    return [timer]


class Skips(Repository):
    @transaction_on(lambda due: [trigger_lock(due.trigger)])
    def take(self, due: SkipsDue) -> Json | None:
        """Read a notice's counts. The next skip will set a new timer."""
        sql = "update trigger_skips set is_due = 0 where key = ? returning *"
        return next(iter(self.db.rows(sql, due.notice)), None)


def in_words(trigger: Trigger, counts: Json) -> str:
    noun = NOUNS[trigger.source]
    parts = [
        f"{counted(counts[reason], noun)} {why}" for reason, why in WHY.items() if counts[reason]
    ]
    name = "A trigger here" if trigger.made_in else f"The trigger “{trigger.id}”"
    return f"I skipped {', and '.join(parts)}. {name} is still on."


@dataclass
class SkipNotices:
    access: Access
    triggers: Triggers
    channel_id: Callable[[Trigger], Awaitable[str]]

    async def post(self, due: SkipsDue) -> None:
        access = self.access
        counts, trigger = await Skips(access.db).take(due), await self.triggers.get(due.trigger)
        if counts is None or trigger is None or trigger.paused:
            return
        if not (channel := counts["channel"] or await self.channel_id(trigger)):
            return
        owner = await access.directory.person(trigger.owner)
        context = PolicyContext(owner, await access.directory.channel(channel))
        if not access.decide(context, Converse()).allowed:
            return
        notice = Notice(in_words(trigger, counts))
        with suppress(ChatRefused), low_priority():
            await access.chat.announce(due.notice, ThreadRef(channel), notice)
            if due.is_update:
                await access.chat.revise(due.notice, notice)
