"""Finds notes for `search_knowledge`: marked ones, and those that there was no room to give."""

from dataclasses import dataclass

from grokdesk.agent.access import Access
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.threads import Fetch, Provenance
from grokdesk.db.database import Database
from grokdesk.features.notes.briefing import applicable
from grokdesk.features.notes.store import Notes
from grokdesk.ports import Fits
from grokdesk.terms import fold, query_terms, terms

MAX_FOUND = 5
MIN_SHARE = 0.2  # of a query's letters, that must be in terms which a note has
MIN_PART_LETTERS = 4  # a term this long counts inside a word too, which may be a compound


def share_found(query: str, text: str) -> float:
    """How much of a query is in a text, from 0 to 1. A scope has too few notes to need an index."""
    folded, held = fold(text), set(terms(text))
    wanted = [each.term for each in query_terms(query)]
    inside = {t for t in wanted if len(t) >= MIN_PART_LETTERS and t.removesuffix("*") in folded}
    return sum(len(t) for t in wanted if t in held or t in inside) / (sum(map(len, wanted)) or 1)


@dataclass
class NoteFinder:
    db: Database
    access: Access

    async def has_any(self) -> bool:
        return await Notes(self.db).has_any()

    async def __call__(self, call_id: str, query: str, fits: Fits) -> list[str]:
        if (call := await Calls(self.db).get(call_id)) is None:
            return []
        here = await Notes(self.db).in_thread(call.place, call.user)
        scores = {
            n: share_found(query, n.text)
            for n in here.notes
            if n.source not in here.given
            and fits(n.place.channel, n.author, n.edited_at or n.saved_at)
        }
        matching = sorted(
            (n for n in scores if scores[n] >= MIN_SHARE), key=scores.__getitem__, reverse=True
        )
        if not matching:
            return []
        context = await self.access.context(call.turn_request)
        found = (await applicable(self.access, context, matching))[:MAX_FOUND]
        provenance = Provenance(self.db)
        await provenance.add_copies(call.id, call.place, [note.source for note in found])
        if any(note.scope != "workspace" for note in found):
            # Neither Share nor another note may then take it out of this conversation.
            only_here = {"users": None, "channels": [call.place.channel]}
            await provenance.add_fetch(call.place, Fetch("notes", "notes", (only_here,)))
        return [note.for_model for note in found]
