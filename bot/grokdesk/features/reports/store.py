"""The SQL that saves reports and searches them."""

import re
import unicodedata
from collections.abc import Collection

from grokdesk.db.database import Repository, decode, encode, read_only, thread_transaction
from grokdesk.records import Report
from grokdesk.runtime.queue import is_forgotten


def _fold(text: str) -> str:
    """Remove case and accents, which SQLite's and PostgreSQL's LIKE treat differently."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cs"))


def _matching(words: str) -> tuple[str, list[str]]:
    patterns = ["%" + re.sub(r"[%_!]", r"!\g<0>", word) + "%" for word in _fold(words).split()]
    return " and ".join(["1 = 1"] + ["words like ? escape '!'"] * len(patterns)), patterns


class Reports(Repository):
    @thread_transaction
    def save(self, report: Report) -> None:
        if is_forgotten(self.db, report.turn):
            return
        self.db.insert(
            "reports",
            key=report.key,
            channel=report.place.channel,
            place=str(report.place),
            turn=report.turn,
            user_id=report.user,
            words=_fold(" ".join((report.title, *report.tags, report.content))),
            body=encode(report),
            created_at=report.created_at,
        )

    @read_only
    def search(self, words: str, channels: Collection[str], limit: int) -> list[Report]:
        """The newest reports in these channels that have all the words."""
        # Narrowed by channel. A full-text index would keep pieces of erased words in the file.
        condition, patterns = _matching(words)
        marks = ", ".join(["null"] + ["?"] * len(channels))
        bodies = self.db.column(
            f"""select body from reports where {condition} and channel in ({marks})
                order by created_at desc limit ?""",
            *patterns,
            *channels,
            limit,
        )
        return [decode(Report, body) for body in bodies]
