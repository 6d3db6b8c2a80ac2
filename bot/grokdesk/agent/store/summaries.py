"""The summary that stands in for a thread's older items. The items themselves stay."""

from dataclasses import dataclass
from itertools import groupby

from grokdesk.db.database import Repository, decode, retry_on_outage, transaction
from grokdesk.records import Item, Request


@dataclass(frozen=True)
class Passage:
    """Consecutive items of one turn. A call and its result are always in the same passage."""

    items: tuple[Item, ...]
    last_item: int


@dataclass(frozen=True)
class History:
    """A thread's summary, and all that came after it."""

    summary: str
    older: tuple[Passage, ...]
    current: tuple[Item, ...]  # from the passage where the request at work begins
    is_chained: bool
    erasures: int


class Summaries(Repository):
    @transaction
    def history(self, request: Request) -> History:
        place = str(request.place)
        (thread,) = self.db.rows("select * from threads where place = ?", place)
        rows = self.db.rows(
            "select id, turn, request, body from items where place = ? and id > ? order by id",
            place,
            thread["summarised"],
        )
        runs = [list(run) for _, run in groupby(rows, key=lambda row: row["turn"])]
        own = (n for n, run in enumerate(runs) if any(row["request"] == request.key for row in run))
        start = next(own, len(runs) - 1)
        passages = [
            Passage(tuple(decode(Item, row["body"]) for row in run), run[-1]["id"]) for run in runs
        ]
        return History(
            summary=thread["summary"],
            older=tuple(passages[:start]),
            current=tuple(item for passage in passages[start:] for item in passage.items),
            is_chained=bool(thread["response_id"]),
            erasures=thread["erasures"],
        )

    @retry_on_outage
    @transaction
    def save(self, request: Request, read: History, summary: str, last_item: int) -> bool:
        """Keep a summary and end the chain, unless something that it may hold has been erased."""
        saved = self.db.execute(
            """update threads set summary = ?, summarised = ?, summarised_for = ?, response_id = ''
               where place = ? and erasures = ?""",
            summary,
            last_item,
            request.key,
            str(request.place),
            read.erasures,
        )
        return bool(saved)

    @transaction
    def made_for(self, request: Request) -> bool:
        sql = "select 1 from threads where place = ? and summarised_for = ?"
        return bool(self.db.value(sql, str(request.place), request.key))
