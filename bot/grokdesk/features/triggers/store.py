"""The triggers that were made in Slack, and the state of every trigger."""

import json
import time
from dataclasses import replace

from grokdesk.config import ManifestFile
from grokdesk.db.database import Database, Repository, decode, encode, read_only, transaction_on
from grokdesk.features.triggers.records import Trigger
from grokdesk.features.triggers.settings import TriggerSettings
from grokdesk.privacy.audit import Entry, add_entry


class TooMany(Exception):
    """The owner has as many triggers as one person may."""


def trigger_lock(trigger_id: str) -> str:
    return f"trigger:{trigger_id}"


def delete_triggers(db: Database, condition: str, *values: object) -> list[Trigger]:
    deleted = _where(db, condition, *values)
    for trigger in deleted:
        db.execute("delete from triggers where id = ?", trigger.id)
        db.execute("delete from trigger_states where id = ?", trigger.id)
    return deleted


def _where(db: Database, condition: str, *values: object) -> list[Trigger]:
    sql = f"select body from triggers where {condition} order by created_at, id"
    return [decode(Trigger, body) for body in db.column(sql, *values)]


class Triggers(Repository):
    """Triggers from Slack and the manifest, with their state. Disabled ones are left out."""

    def __init__(self, db: Database, manifest_file: ManifestFile) -> None:
        super().__init__(db)
        self._manifest_file = manifest_file

    @read_only
    def get(self, trigger_id: str) -> Trigger | None:
        declared = [each for each in self.declared() if each.id == trigger_id]
        found = declared or _where(self.db, "id = ?", trigger_id)
        return self._with_state(found[0]) if found else None

    @read_only
    def listed(self) -> list[Trigger]:
        return [self._with_state(each) for each in (*self.declared(), *_where(self.db, "1 = 1"))]

    @read_only
    def watching(self, source: str, channel: str) -> list[Trigger]:
        """A source's active triggers: those made for this channel or any, and the manifest's."""
        found = (*self.declared(), *_where(self.db, "channel in (?, '')", channel))
        with_state = (self._with_state(each) for each in found if each.source == source)
        return [each for each in with_state if not each.paused]

    @read_only
    def count(self, owner: str) -> int:
        """How many a person has made in Slack."""
        return int(self.db.value("select count(*) from triggers where user_id = ?", owner))

    def declared(self) -> list[Trigger]:
        """The manifest's enabled triggers, without their state."""
        entries = TriggerSettings.of(self._manifest_file.current).triggers
        return [Trigger.from_entry(name, each) for name, each in entries.items() if each.enabled]

    @transaction_on(lambda trigger, _: [trigger_lock(trigger.id), f"triggers:{trigger.owner}"])
    def add(self, trigger: Trigger, limit: int) -> None:
        if not self._audit(trigger.id, trigger.owner, "create", trigger.id):
            return
        if len(_where(self.db, "user_id = ?", trigger.owner)) >= limit:
            raise TooMany
        self.db.insert(
            "triggers",
            id=trigger.id,
            user_id=trigger.owner,
            place=str(trigger.made_in),
            channel=trigger.channel,
            body=encode(trigger),
            created_at=time.time(),
        )

    @transaction_on(lambda key, by, trigger_id, why: [trigger_lock(trigger_id)])
    def pause(self, key: str, by: str, trigger_id: str, why: str) -> None:
        if self._audit(key, by, "pause", trigger_id):
            self._update(trigger_id, "paused = ?", why)

    @transaction_on(lambda key, by, trigger_id: [trigger_lock(trigger_id)])
    def resume(self, key: str, by: str, trigger_id: str) -> None:
        if self._audit(key, by, "resume", trigger_id):
            self._update(trigger_id, "paused = '', failures = 0")

    @transaction_on(lambda key, by, trigger_id: [trigger_lock(trigger_id)])
    def delete(self, key: str, by: str, trigger_id: str) -> None:
        if delete_triggers(self.db, "id = ?", trigger_id):
            self._audit(key, by, "delete", trigger_id)

    @transaction_on(lambda trigger_id, turn: [trigger_lock(trigger_id)])
    def failed(self, trigger_id: str, turn: str) -> int:
        """Count a failed run, once, and return how many there have been in a row."""
        counted = "failures = failures + case when last_failed = ? then 0 else 1 end"
        self._update(trigger_id, f"{counted}, last_failed = ?", turn, turn)
        return int(self.db.value("select failures from trigger_states where id = ?", trigger_id))

    @transaction_on(lambda trigger_id: [trigger_lock(trigger_id)])
    def succeeded(self, trigger_id: str) -> None:
        self.db.execute("update trigger_states set failures = 0 where id = ?", trigger_id)

    def _update(self, trigger_id: str, changes: str, *values: object) -> None:
        self.db.execute(
            "insert into trigger_states (id) values (?) on conflict do nothing", trigger_id
        )
        self.db.execute(f"update trigger_states set {changes} where id = ?", *values, trigger_id)

    def _with_state(self, trigger: Trigger) -> Trigger:
        sql = "select paused, failures from trigger_states where id = ?"
        for row in self.db.rows(sql, trigger.id):
            return replace(trigger, paused=row["paused"], failures=row["failures"])
        return trigger

    def _audit(self, key: str, by: str, verb: str, trigger_id: str) -> bool:
        """False means that this order has already been carried out."""
        arguments = json.dumps({"trigger": trigger_id})
        entry = Entry(kind="trigger", user_id=by, action=verb, arguments=arguments)
        return add_entry(self.db, f"trigger:{verb}:{key}", entry)
