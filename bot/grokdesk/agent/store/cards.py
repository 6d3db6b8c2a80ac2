"""A card's changes of state. Each is one transaction on the call as it is stored.

An open card is AWAITING, and an edit leaves it so, at its next revision. It closes once: by the
clicks that it needs, a denial, a withdrawal, its expiry, a later call that replaces it, or the
loss of its approvers.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from grokdesk.agent.store.calls import close_card, finish_call, move_call, stored_call
from grokdesk.agent.store.threads import record_copies
from grokdesk.agent.store.transcript import calls_where, short_id
from grokdesk.db.database import Database, Repository, thread_transaction
from grokdesk.records import Approval, Call, CallState, Json, Outcome
from grokdesk.runtime.queue import is_forgotten

# Results, which only the model reads.
DENIED = "Denied, so this did not run. Do not try it again unless you are asked to."
EXPIRED = "Nobody decided in time, so this did not run."
WITHDRAWN = "The requester withdrew this, so it did not run. Do not try it again unless asked to."
REPLACED = "A later call replaced this one, so it did not run."

Target = Callable[[Json], object]  # where a call's arguments send it; None if nowhere


@dataclass(frozen=True)
class Voter:
    user: str
    is_approver: bool


def is_denied(call: Call) -> bool:
    return bool(call.decided_by) and not call.approved and call.outcome in (None, Outcome.DENIED)


class Cards(Repository):
    """Each method takes the call as its caller saw it, and does nothing if that is out of date."""

    @thread_transaction
    def advance(
        self, call: Call, /, state: CallState, target: Target, **changes: Any
    ) -> Call | None:
        """Open a call's card or start the call and, in the same step, void those it replaces."""
        if (moved := move_call(self.db, call, state, **changes)) is None:
            return None
        if call.state is not CallState.NEW or not (voided := _replaced_by(self.db, moved, target)):
            return moved
        for old in voided:
            finish_call(self.db, old, Outcome.WITHDRAWN, REPLACED, replaced_by=call.id)
        return move_call(self.db, moved, state, replaces=tuple(old.id for old in voided))

    @thread_transaction
    def approve(self, seen: Call, voter: Voter, now: float) -> None:
        """Count a yes. The last one that the card needs decides it."""
        if (call := self._open(seen, now)) is None:
            return
        if call.is_held and voter.user != call.user:
            return
        approver = call.approved_by or (voter.user if voter.is_approver else "")
        needs_requester = call.needs_requester and voter.user != call.user
        if approver and not needs_requester:
            self._decide(call, approver, now, approved=True, needs_requester=False, is_held=False)
        else:
            votes = {"approved_by": approver, "needs_requester": needs_requester, "is_held": False}
            move_call(self.db, call, CallState.AWAITING, **votes)

    @thread_transaction
    def deny(self, seen: Call, user: str, now: float) -> None:
        if call := self._open(seen, now):
            self._decide(call, user, now, approved=False)

    @thread_transaction
    def withdraw(self, seen: Call, now: float, *, resume: bool) -> None:
        if call := self._open(seen, now):
            by: Json = {"decided_by": call.user, "decided_at": now, "withdrawn_alone": True}
            close_card(self.db, call, Outcome.WITHDRAWN, WITHDRAWN, resume=resume, **by)

    @thread_transaction
    def edit(self, seen: Call, editor: str, now: float, /, **changes: Any) -> None:
        """Make the next revision, which starts with nobody's approval."""
        if call := self._open(seen, now):
            move_call(
                self.db,
                call,
                CallState.AWAITING,
                revision=call.revision + 1,
                edited_by=editor,
                first_arguments=call.first_arguments or call.arguments,
                needs_requester=editor != call.user,
                approved_by="",
                **changes,
            )

    @thread_transaction
    def reassign(
        self, seen: Call, approval: Approval, approvers: tuple[str, ...], now: float
    ) -> Call | None:
        """Pass the card to other approvers. A yes from the earlier ones no longer counts."""
        if (call := self._open(seen, now)) is None or call.approvers != seen.approvers:
            return None
        changes: Json = {"approval": approval, "approvers": approvers, "approved_by": ""}
        return move_call(self.db, call, CallState.AWAITING, **changes)

    @thread_transaction
    def refuse(self, seen: Call, why: str, now: float) -> None:
        """Close a card that nobody can decide. Its turn resumes, so that the requester is told."""
        if call := self._open(seen, now):
            close_card(self.db, call, Outcome.REFUSED, why, resume=True, detail=why)

    @thread_transaction
    def add_reason(self, seen: Call, user: str, reason: str) -> None:
        """Keep a denial's first reason, for the thread's next model request."""
        call = stored_call(self.db, seen.id)
        if not (call and is_denied(call) and call.decided_by == user) or call.reason:
            return
        if not is_forgotten(self.db, call.turn):
            move_call(self.db, call, call.state, reason=reason)
            self.db.defer("update calls set told = 0 where id = ?", call.id)
            scopes = [f"{user}/", f"{user}/{call.place}"]  # forgetting its author erases it
            record_copies(self.db, f"{call.id}:reason", call.place, scopes)

    def _open(self, seen: Call, now: float) -> Call | None:
        """The call, if its card is open, and still as it was seen. An overdue one expires."""
        call = stored_call(self.db, seen.id)
        if call is None or call.state is not CallState.AWAITING:
            return None
        if now >= call.expires_at:
            close_card(self.db, call, Outcome.EXPIRED, EXPIRED)
            return None
        return call if (call.revision, call.approval) == (seen.revision, seen.approval) else None

    def _decide(self, call: Call, by: str, now: float, **changes: Any) -> None:
        changes |= {"request": f"resume:{call.id}", "decided_by": by, "decided_at": now}
        move_call(self.db, call, CallState.DECIDED, **changes)


def _replaced_by(db: Database, call: Call, target: Target) -> list[Call]:
    """The requester's open cards for this action, from earlier turns, that this call revises."""
    earlier = calls_where(
        db,
        """place = ? and told = 0 and state = 'awaiting' and exists (
            select 1 from requests as old, requests as new
            where old.key = calls.turn and new.key = ? and old.id < new.id)""",
        str(call.place),
        call.turn,
    )
    theirs = [old for old in earlier if (old.user, old.name) == (call.user, call.name)]
    if named := [old for old in theirs if short_id(old) == call.names_card]:
        return named
    if (here := target(json.loads(call.arguments))) is None:
        return []
    return [old for old in theirs if target(json.loads(old.arguments)) == here]
