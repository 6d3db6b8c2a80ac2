"""Finds notes for `search_knowledge`: marked ones, and those that there was no room to give."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise

from grokdesk.agent.access import Access
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.threads import Fetch, Provenance
from grokdesk.db.database import Database
from grokdesk.features.notes.briefing import applicable
from grokdesk.features.notes.store import Notes

MAX_FOUND = 5
MIN_SHARE = 0.2  # of a query's letters, that must be in terms which a note has
STEM_LETTERS = 5

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, in which spaces do not set words apart.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")


def _fold(text: str) -> str:
    """Without case, accents or width."""
    parts = unicodedata.normalize("NFKD", text).casefold()
    bare = "".join(each for each in parts if not unicodedata.category(each).startswith("M"))
    return unicodedata.normalize("NFC", bare)


def share_found(query: str, text: str) -> float:
    """How much of a query is in a text, from 0 to 1. A scope has too few notes to need an index."""
    text = _fold(text)
    words = {word for _, word in _WORD.findall(text)}
    found: dict[str, bool] = {}
    for run, word in _WORD.findall(_fold(query)):
        if run:
            found |= {pair: pair in text for pair in [*map("".join, pairwise(run))] or [run]}
        elif len(stem := word[:STEM_LETTERS]) < STEM_LETTERS - 1:
            found[word] = word in words
        else:  # anywhere, since a word may be part of a compound or have a prefix
            found[stem] = stem in text
    return sum(len(term) for term in found if found[term]) / (sum(map(len, found)) or 1)


@dataclass
class NoteFinder:
    db: Database
    access: Access

    async def has_any(self) -> bool:
        return await Notes(self.db).has_any()

    async def __call__(self, call_id: str, query: str) -> list[str]:
        if (call := await Calls(self.db).get(call_id)) is None:
            return []
        here = await Notes(self.db).in_thread(call.place, call.user)
        scores = {n: share_found(query, n.text) for n in here.notes if n.source not in here.given}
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
