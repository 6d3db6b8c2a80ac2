"""The tables of notes."""

from grokdesk.db.database import Database
from grokdesk.db.schema import Erasure, Kept, Migration, Table
from grokdesk.features.notes.store import delete_note, erase_some_copies, notes_where
from grokdesk.privacy.erasure import Sweep


def _erase(db: Database, erasure: Erasure) -> None:
    if erasure.turn:
        notes = notes_where(db, "turn = ?", erasure.turn)
    else:
        theirs, values = erasure.where(user="user_id", thread="place")
        notes = notes_where(db, theirs, *values)
        if not erasure.place:
            notes += notes_where(db, "edited_by = ?", erasure.user)
    for note in notes:
        delete_note(db, note)
        if erasure.turn:  # no sweep follows a deleted question at once
            erase_some_copies(db)


MIGRATIONS = [
    Migration(
        "initial",
        """create table notes (
            id text primary key,
            scope text not null,
            target text not null,  -- a person's id, a channel's id, or 'workspace'
            user_id text not null,
            edited_by text not null,
            place text not null,  -- the thread in which it was asked for
            turn text not null,
            changed_at real not null,
            body text not null
        )""",
        "create index notes_by_target on notes (target, scope, user_id, changed_at)",
        "create index notes_by_turn on notes (turn)",
        # Those that transcripts may still hold.
        "create table deleted_notes (id text primary key)",
    ),
]

TABLES = [
    Table("notes", erase=_erase, expire=Kept("A note lasts until somebody deletes it.")),
    Table("deleted_notes", erase=Sweep(erase_some_copies), expire=Kept("The sweep empties it.")),
]

AUDIT_KINDS = ["note"]
