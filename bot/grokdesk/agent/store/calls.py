"""Calls to actions. Every change of state is a compare-and-set, so only one racer wins."""

import json
from dataclasses import replace
from typing import Any

from grokdesk.agent.store.threads import (
    ERASED,
    ERASED_RESULT,
    Fetch,
    drop_chain,
    record_fetch,
    touch_thread,
)
from grokdesk.agent.store.transcript import calls_where
from grokdesk.db.database import (
    Database,
    Repository,
    decode,
    encode,
    read_only,
    retry_on_outage,
    thread_transaction,
)
from grokdesk.errors import ActionError
from grokdesk.privacy.audit import audit_call, blank_arguments
from grokdesk.records import Call, CallState, Item, Outcome, ThreadRef

# The values of `requests.forgotten`.
FORGOTTEN_BY_ADMIN, FORGOTTEN_BY_MEMBER = 1, 2

NOT_ON_RECORD = "This request is no longer on record."


def without_content(call: Call) -> Call:
    texts = ("arguments", "first_arguments", "sentence", "reason", "result", "detail", "done")
    blank: dict[str, Any] = dict.fromkeys(texts, "")
    return replace(call, shown={}, markdown=(), sources=(), citations=(), attachments=(), **blank)


def stored_call(db: Database, call_id: str) -> Call | None:
    return next(iter(calls_where(db, "id = ?", call_id)), None)


def erase_arguments(db: Database, call_id: str, place: ThreadRef) -> None:
    """Take a call's arguments out of the audit log, its own record and its thread's transcript."""
    db.lock(place)
    blank_arguments(db, "key in (?, ?)", f"call:{call_id}", f"edit:{call_id}")
    if (call := stored_call(db, call_id)) is None:
        return
    blank = replace(without_content(call), result=call.result, done=call.done)
    db.defer("update calls set body = ? where id = ?", encode(blank), call_id)
    for row in db.rows(
        "select id, body from items where turn = ? and role = 'assistant'", call.turn
    ):
        item = decode(Item, row["body"])
        made = [replace(c, arguments="{}") if c.id == call.model_id else c for c in item.calls]
        if (calls := tuple(made)) != item.calls:
            body = encode(replace(item, calls=calls))
            db.defer("update items set body = ? where id = ?", body, row["id"])
            drop_chain(db, str(place), row["id"])


def move_call(db: Database, call: Call, state: CallState, **changes: Any) -> Call | None:
    """Change a call's state. Returns None if that has changed since `call` was read."""
    (erased,) = db.rows(
        """select exists (select 1 from copies where source = ? and holder = ?) as result,
            (select forgotten from requests where key = ?) as turn,
            (select body from calls where id = ?) as body""",
        ERASED,
        call.id,
        call.turn,
        call.id,
    )
    # From the stored call, which may have gained an edit, a vote or a reason meanwhile.
    stored = decode(Call, erased["body"]) if erased["body"] else call
    moved = replace(stored, state=state, **changes)
    if erased["result"]:
        moved = replace(moved, result=ERASED_RESULT, citations=())
    if erased["turn"]:
        moved = without_content(moved)
    if not db.execute(
        "update calls set state = ?, request = ?, outcome = ?, body = ? where id = ? and state = ?",
        moved.state,
        moved.request,
        moved.outcome,
        encode(moved),
        call.id,
        call.state,
    ):
        return None
    if moved.private:
        touch_thread(db, moved.place, private=True)
    return moved


def result_of(outcome: Outcome, text: str) -> str:
    """The result as the model reads it."""
    if outcome in (Outcome.DONE, Outcome.DUPLICATE):
        return text
    return json.dumps({"error": text}, ensure_ascii=False)


def finish_call(db: Database, call: Call, outcome: Outcome, text: str, **changes: Any) -> None:
    result = result_of(outcome, text)
    if done := move_call(db, call, CallState.FINISHED, outcome=outcome, result=result, **changes):
        # A member's own erasure does not hide an effect from the audit log.
        is_blanked = done.had_effect and done.arguments != call.arguments
        forgotten = "select forgotten from requests where key = ?"
        is_kept = is_blanked and db.value(forgotten, call.turn) == FORGOTTEN_BY_MEMBER
        kept = replace(done, arguments=call.arguments, first_arguments=call.first_arguments)
        audit_call(db, kept if is_kept else done)


def close_card(
    db: Database, call: Call, outcome: Outcome, text: str, *, resume: bool = False, **changes: Any
) -> None:
    """End a call that was neither approved nor denied.

    If another card of its turn was, an answer is owed, so the turn resumes to end it.
    """
    others = calls_where(db, "turn = ?", call.turn)
    if resume or any(each.decided_by and each.outcome is not Outcome.WITHDRAWN for each in others):
        changes |= {"request": f"resume:{call.id}", "outcome": outcome}
        move_call(db, call, CallState.DECIDED, **changes)
    else:
        finish_call(db, call, outcome, text, **changes)


class Calls(Repository):
    @read_only
    def get(self, call_id: str) -> Call | None:
        return stored_call(self.db, call_id)

    async def require(self, call_id: str) -> Call:
        """The call that an action is running for. Raises ActionError if it has been erased."""
        if (call := await self.get(call_id)) is None:
            raise ActionError(NOT_ON_RECORD)
        return call

    @read_only
    def of_request(self, key: str) -> list[Call]:
        return calls_where(self.db, "request = ?", key)

    @read_only
    def of_turn(self, turn: str) -> list[Call]:
        return calls_where(self.db, "turn = ?", turn)

    @thread_transaction
    def expire(self, call: Call, text: str) -> None:
        close_card(self.db, call, Outcome.EXPIRED, text)

    @read_only
    def awaiting(self) -> list[Call]:
        return calls_where(self.db, "state <> 'finished' and state = 'awaiting'")

    @thread_transaction
    def move(self, call: Call, /, state: CallState, **changes: Any) -> Call | None:
        return move_call(self.db, call, state, **changes)

    @retry_on_outage
    @thread_transaction
    def finish(
        self, call: Call, /, outcome: Outcome, text: str, fetch: Fetch | None = None, **changes: Any
    ) -> None:
        """Record a call's result and, if it holds data, where that came from."""
        if fetch:
            record_fetch(self.db, call.place, fetch)
        finish_call(self.db, call, outcome, text, **changes)
