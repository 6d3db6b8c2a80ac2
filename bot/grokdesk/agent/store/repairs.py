"""Changes to a thread's items, for when the model cannot take them as they are."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from grokdesk.agent.store.transcript import Transcript
from grokdesk.db.database import (
    Repository,
    decode,
    encode,
    thread_transaction,
)
from grokdesk.records import Attachment, Item, Request
from grokdesk.text import digest


class Repairs(Repository):
    @thread_transaction
    def note_once(self, request: Request, note: Item) -> bool:
        """Add a note, unless the thread already has it. True if it is new."""
        label = digest(note.text, 16)
        sql = "select 1 from items where place = ? and key like ?"
        if self.db.value(sql, str(request.place), f"%:{label}:0"):
            return False
        Transcript(self.db).add_in_transaction(request, label, [note])
        return True

    @thread_transaction
    def drop_attachments(self, request: Request, refused: Sequence[Attachment], note: str) -> bool:
        """Put `note`, given the file's name, in the place of each. False if none was there."""

        def without(item: Item) -> Item:
            notes = [note.format(each.name) for each in item.attachments if each in refused]
            kept = tuple(each for each in item.attachments if each not in refused)
            return replace(item, text="\n".join([item.text, *notes]), attachments=kept)

        return self._rewrite(request, without)

    @thread_transaction
    def shorten(self, request: Request, shorter: dict[str, str]) -> bool:
        """Swap the texts of results for shorter ones. False if none was there."""

        def shortened(item: Item) -> Item:
            is_result = item.role in ("tool", "note")
            return replace(item, text=shorter.get(item.text, item.text)) if is_result else item

        return self._rewrite(request, shortened)

    def _rewrite(self, request: Request, change: Callable[[Item], Item]) -> bool:
        """A change also ends the chain, which may hold the item as it was."""
        place, changed = str(request.place), False
        for row in self.db.rows("select id, body from items where place = ?", place):
            item = decode(Item, row["body"])
            if (new := change(item)) != item:
                self.db.defer("update items set body = ? where id = ?", encode(new), row["id"])
                changed = True
        if changed:
            self.db.defer("update threads set response_id = '' where place = ?", place)
        return changed
