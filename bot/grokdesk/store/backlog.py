"""The questions that are not yet answered."""

from dataclasses import replace

from grokdesk.records import Request
from grokdesk.store.database import Section, transaction
from grokdesk.store.journal import add_request

_OPEN = "select count(*) from requests where body is not null and key = turn"


class Backlog(Section):
    is_urgent = True

    @transaction
    def add(self, question: Request, *, most: int, most_each: int) -> Request | None:
        """Journal a question, or a refusal under its key. None means a second copy."""
        if self.db.value("select 1 from requests where key = ?", question.key):
            return None
        theirs = self.db.value(f"{_OPEN} and user_id = ?", question.user)
        if theirs >= most_each or self.db.value(_OPEN) >= most:
            is_root = question.details.get("ts") in (None, question.place.thread)
            kind, details = f"busy_{question.kind}", {"is_root": is_root}
            question = replace(question, kind=kind, text="", turn="", details=details)
        return question if add_request(self.db, question) else None
