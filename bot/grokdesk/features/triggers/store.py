"""The triggers that were made in Slack, and the state of every trigger."""

from dataclasses import replace

from grokdesk.config import ManifestFile
from grokdesk.db.database import Database, Repository, read_only, transaction_on
from grokdesk.features.triggers.records import Trigger
from grokdesk.features.triggers.settings import TriggerSettings
from grokdesk.unattended.store import JobTable

TRIGGERS = JobTable("trigger", Trigger, id_prefix=".")


def trigger_lock(trigger_id: str) -> str:
    return f"trigger:{trigger_id}"


def delete_triggers(db: Database, condition: str, *values: object) -> list[Trigger]:
    deleted = TRIGGERS.where(db, condition, *values)
    for trigger in deleted:
        db.execute("delete from triggers where id = ?", trigger.id)
        db.execute("delete from trigger_states where id = ?", trigger.id)
    return deleted


class Triggers(Repository):
    """Triggers from Slack and the manifest, with their state. Disabled ones are left out."""

    def __init__(self, db: Database, manifest_file: ManifestFile) -> None:
        super().__init__(db)
        self._manifest_file = manifest_file

    @read_only
    def get(self, trigger_id: str) -> Trigger | None:
        declared = [each for each in self.declared() if each.id == trigger_id]
        found = declared or TRIGGERS.where(self.db, "id = ?", trigger_id)
        return self._with_state(found[0]) if found else None

    @read_only
    def listed(self) -> list[Trigger]:
        return [
            self._with_state(each) for each in (*self.declared(), *TRIGGERS.where(self.db, "1 = 1"))
        ]

    @read_only
    def watching(self, source: str, channel: str) -> list[Trigger]:
        """A source's active triggers: those made for this channel or any, and the manifest's."""
        found = (*self.declared(), *TRIGGERS.where(self.db, "channel in (?, '')", channel))
        with_state = (self._with_state(each) for each in found if each.source == source)
        return [each for each in with_state if not each.paused]

    @read_only
    def check_limit(self, owner: str, limit: int) -> None:
        TRIGGERS.check_limit(self.db, owner, limit)

    def declared(self) -> list[Trigger]:
        """The manifest's enabled triggers, without their state."""
        entries = TriggerSettings.of(self._manifest_file.current).triggers
        return [Trigger.from_entry(name, each) for name, each in entries.items() if each.enabled]

    @transaction_on(lambda trigger, _: [trigger_lock(trigger.id), f"triggers:{trigger.owner}"])
    def add(self, trigger: Trigger, limit: int) -> None:
        if TRIGGERS.audit(self.db, trigger.id, trigger.owner, "create", trigger.id):
            place = str(trigger.made_in)
            TRIGGERS.insert(self.db, trigger, limit, place=place, channel=trigger.channel)

    @transaction_on(lambda key, by, trigger_id, why: [trigger_lock(trigger_id)])
    def pause(self, key: str, by: str, trigger_id: str, why: str) -> None:
        if TRIGGERS.audit(self.db, key, by, "pause", trigger_id):
            self._update(trigger_id, "paused = ?", why)

    @transaction_on(lambda key, by, trigger_id: [trigger_lock(trigger_id)])
    def resume(self, key: str, by: str, trigger_id: str) -> None:
        if TRIGGERS.audit(self.db, key, by, "resume", trigger_id):
            self._update(trigger_id, "paused = '', failures = 0")

    @transaction_on(lambda key, by, trigger_id: [trigger_lock(trigger_id)])
    def delete(self, key: str, by: str, trigger_id: str) -> None:
        if delete_triggers(self.db, "id = ?", trigger_id):
            TRIGGERS.audit(self.db, key, by, "delete", trigger_id)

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
