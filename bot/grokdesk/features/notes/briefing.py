"""Decides which notes apply in a thread, and gives the model those that it does not have."""

from collections.abc import Sequence
from dataclasses import dataclass

from grokdesk.agent.access import Access
from grokdesk.agent.store.transcript import ThreadFlags
from grokdesk.features.notes.store import Note, Notes
from grokdesk.policy import PolicyContext
from grokdesk.records import MEMBERS_ONLY, PERSONAL, Item, Person, Question

MAX_GIVEN_CHARACTERS = 6000  # of one scope's notes, and at most two scopes apply in a thread

_LIMITS = {"me": (PERSONAL,), "channel": (), "workspace": (MEMBERS_ONLY,)}


async def applicable(access: Access, context: PolicyContext, notes: Sequence[Note]) -> list[Note]:
    """Those of the notes that a reply to this person, in this conversation, may draw on."""
    if any(note.scope == "workspace" or note.private for note in notes):
        context = await access.with_audience(context)
    only_members = not (context.has_outsiders or context.guests_present)

    def applies(note: Note) -> bool:
        if note.scope == "channel":
            return note.target == context.channel.id and (only_members or not note.private)
        if note.scope == "me":
            return only_members and context.channel.is_dm and note.target == context.person.id
        return only_members

    return list(filter(applies, notes))


def given_unasked(notes: Sequence[Note]) -> list[Note]:
    """Of notes that are newest first, the unmarked ones that fit their scope's room."""
    room: dict[str, int] = {}
    fitting = []
    for note in (each for each in notes if not each.private):
        room[note.target] = room.get(note.target, MAX_GIVEN_CHARACTERS) - len(note.for_model)
        if room[note.target] >= 0:
            fitting.append(note)
    return fitting


@dataclass
class Briefer:
    notes: Notes
    access: Access

    async def brief(self, request: Question, asker: Person) -> list[Item]:
        """Each note enters a transcript once and stays, so the prompt's beginning can be cached."""
        found = await self.notes.in_thread(request.place, asker.id)
        if found.stale:  # deleted while it was on its way here, or not yet swept
            await self.notes.take_back(request.place, found.stale)
        new = [note for note in given_unasked(found.notes) if note.source not in found.given]
        if not new:
            return []
        channel = await self.access.directory.channel(request.place.channel)
        context = self.access.policy_context(request, asker, channel, ThreadFlags())
        new = await applicable(self.access, context, new)
        # The workspace's first and the oldest first, which is what most threads have in common.
        new.sort(key=lambda note: (note.scope != "workspace", note.edited_at or note.saved_at))
        return [
            Item("note", note.for_model, copy_of=(note.source, *_LIMITS[note.scope]))
            for note in new
        ]
