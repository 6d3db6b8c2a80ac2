"""Reads an answer's facts and words from the transcript, within the caller's transaction."""

import re
from dataclasses import dataclass

from grokdesk.agent.store.transcript import calls_where
from grokdesk.db.database import Database, decode
from grokdesk.records import PERSONAL, Item, Outcome, ThreadRef

# What the model is told besides the words: a heading, and the id after each name.
_ADDED = re.compile(r"\A\[.*\]\n| \(<[@#]\w+>\)")


@dataclass(frozen=True)
class Answer:
    turn: str
    asker: str
    place: ThreadRef
    is_private: bool  # its thread holds internal or personal data
    written_at: float
    seconds: float  # without the waits for approval
    model: str
    server_tools: tuple[str, ...]
    question: str
    text: str


def read_answer(db: Database, turn: str) -> Answer | None:
    """A turn's answer, or None once it is erased or has expired."""
    asked = db.rows("select user_id, place from requests where key = ? and forgotten = 0", turn)
    if not asked:
        return None
    place = asked[0]["place"]
    rows = db.rows(
        """select items.key, items.request, items.body, requests.created_at
           from items left join requests on requests.key = items.request
           where items.turn = ? and items.place = ? and role in ('user', 'assistant')
           order by items.id""",
        turn,
        place,
    )
    items = [(row, decode(Item, row["body"])) for row in rows]
    if not (rounds := [(row, item) for row, item in items if item.written_at]):
        return None
    last_row, last = rounds[-1]
    said = (item.text for row, item in rounds if row["request"] == last_row["request"])
    read = [item.text for row, item in items if row["key"].startswith(f"{turn}:question:")]
    waits = {
        row["request"]: item.written_at - (row["created_at"] or item.written_at)
        for row, item in rounds
    }
    thread = ThreadRef.parse(place)
    return Answer(
        turn=turn,
        asker=asked[0]["user_id"],
        place=thread,
        is_private=_holds_private_data(db, place),
        written_at=last.written_at,
        seconds=max(0, sum(waits.values())),
        model=last.model,
        server_tools=tuple(tool for _, item in rounds for tool in item.tools_used),
        question=_ADDED.sub("", read[-1]).strip() if read else "",
        # An unattended run posts only its last words.
        text=last.text if thread.is_hidden else "\n\n".join(filter(None, said)),
    )


def said_before(db: Database, turn: str) -> list[tuple[bool, str]]:
    """The thread's messages before a turn's question, each with whether it is the bot's."""
    rows = db.column(
        """select items.body from items join (
               select place, max(id) as id from items
               where turn = ? and request = turn and role = 'user' group by place
           ) as question on items.place = question.place and items.id < question.id
           where role in ('user', 'assistant') order by items.id""",
        turn,
    )
    items = (decode(Item, body) for body in rows)
    said = (each for each in items if not each.copy_of and (each.author or each.role != "user"))
    texts = ((each.role != "user", _ADDED.sub("", each.text).strip()) for each in said)
    return [(is_bot, text) for is_bot, text in texts if text]


def actions_called(db: Database, turn: str) -> dict[str, bool]:
    """The names that the model called, each with whether such a call was done."""
    calls = calls_where(db, "turn = ?", turn)
    done = {call.name for call in calls if call.outcome is Outcome.DONE}
    return {call.name: call.name in done for call in calls}


def _holds_private_data(db: Database, place: str) -> bool:
    sql = """select 1 from threads where place = ? and private = 1
        union all select 1 from copies where place = ? and source || '' = ?"""
    return bool(db.value(sql, place, place, PERSONAL))
