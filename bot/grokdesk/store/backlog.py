"""The questions that are not yet answered."""

from dataclasses import replace

from grokdesk.records import Request
from grokdesk.store.database import Section, transaction
from grokdesk.store.journal import add_request

_OPEN = "select count(*) from requests where body is not null and key = turn"


class Backlog(Section):
    @transaction
    def add(self, question: Request, *, most: int, most_each: int) -> Request | None:
        """Journal a question, or a refusal under its key. None means a second copy."""
        if self.db.value("select 1 from requests where key = ?", question.key):
            return None
        if not self._has_room(question.user, most, most_each):
            kind, details = f"busy_{question.kind}", {"is_root": question.opens_thread}
            question = replace(question, kind=kind, text="", turn="", details=details)
        return question if add_request(self.db, question) else None

    @transaction
    def has_room_for(self, request: Request, *, most: int, most_each: int) -> bool:
        """For a request that is to become a question. So are the earlier ones of its kind."""
        if self.db.value("select 1 from posts where owner = ?", request.key):
            return True  # it was taken on an earlier attempt, and its thread may be there
        ahead = self.db.column(
            """select user_id from requests where body is not null and key like ?
               and id < (select id from requests where key = ?)""",
            f"{request.kind}:%",
            request.key,
        )
        theirs = ahead.count(request.user)
        return self._has_room(request.user, most - len(ahead), most_each - theirs)

    def _has_room(self, user: str, most: int, most_each: int) -> bool:
        theirs = self.db.value(f"{_OPEN} and user_id = ?", user)
        return bool(theirs < most_each and self.db.value(_OPEN) < most)
