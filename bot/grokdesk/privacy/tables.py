"""The audit log, and the records of what was forgotten and what is to be deleted at xAI."""

from grokdesk.db.database import Database
from grokdesk.db.schema import Erasure, Migration, Step, Table, With
from grokdesk.privacy.audit import blank_arguments

_APPEND_ONLY = "the audit log is append-only"
_FACTS = "id, key, at, kind, user_id, channel, thread, action, approver, outcome, ticks"


def _forbid(name: str, event: str, message: str, when: str = "true") -> Step:
    """A trigger that refuses a change as a breach of integrity."""
    trigger = f"create trigger {name} before {event} for each row when ({when})"
    return {
        "sqlite": f"{trigger} begin select raise(abort, '{message}'); end",
        "postgres": f"""create function {name}() returns trigger language plpgsql as
            $$ begin raise integrity_constraint_violation using message = '{message}'; end $$;
            {trigger} execute function {name}()""",
    }


def _blank_audit(db: Database, erasure: Erasure) -> None:
    """The rows stay, as the record of who did what. Only their arguments go."""
    if not (erasure.turn and erasure.place):
        return  # `blank_in_batches` does it, once the turns have ended
    # 0.1.0's rows have no turn: they are found by their call, or are the person's tools.
    own = """channel = ? and thread = ?
        and (turn = ? or key in (select 'call:' || id from calls where turn = ?)
            or (turn = '' and kind = 'tool' and user_id = ?))"""
    place, turn = erasure.place, erasure.turn
    blank_arguments(
        db, own, place.channel, place.thread, turn, turn, erasure.user, effects_too=erasure.by_admin
    )


MIGRATIONS = [
    Migration(
        "initial",
        "create table forgettings (scope text primary key, microseconds bigint not null)",
        """create table audit (
            id integer primary key autoincrement,
            key text not null unique,
            at real not null,
            kind text not null,
            user_id text not null,
            channel text not null,
            thread text not null,
            action text not null,
            arguments text,
            approver text not null,
            outcome text not null,
            ticks integer
        )""",
        "create index audit_by_thread on audit (channel, thread)",
        "create index audit_by_user on audit (user_id)",
        _forbid("audit_keeps_rows", "delete on audit", _APPEND_ONLY),
        _forbid("audit_keeps_facts", f"update of {_FACTS} on audit", _APPEND_ONLY),
        _forbid(
            "audit_only_blanks", "update on audit", _APPEND_ONLY, when="new.arguments is not null"
        ),
        """create table responses (
            id text primary key,
            place text not null,
            condemned integer not null  -- it is to be deleted at the provider
        )""",
        "create index responses_by_place on responses (place)",
        "create index condemned_responses on responses (id) where condemned = 1",
        in_format_1=True,
    ),
    Migration(
        "audit_turns_and_effects",
        "alter table audit add column turn text not null default ''",
        # Nothing says which of the earlier calls only read, so each counts as an effect.
        "alter table audit add column is_effect integer not null default 1",
    ),
    Migration("erasures", "create table erasures (key text primary key, body text not null)"),
]

TABLES = [
    Table("audit", erase=_blank_audit, expire=With("threads")),
    Table("responses", erase=With("threads"), expire=With("threads")),
    Table.kept("erasures", "Only ids. Each is deleted once it has been carried out."),
    Table.kept("forgettings", "Slack still has the forgotten words, which must not be read again."),
]

AUDIT_KINDS = ["forget"]
