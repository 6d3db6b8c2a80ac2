"""Stores the turns that wait for an account, or must move to direct messages. It keeps no text."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import NoReturn

from grokdesk.agent.pauses import PUT_OFF, Unpause
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.transcript import Transcript
from grokdesk.db.database import Repository, read_only, thread_transaction
from grokdesk.errors import Refused
from grokdesk.records import Call, Item, Request, ThreadRef
from grokdesk.runtime.queue import add_request, is_forgotten

PAUSED = (
    f"{PUT_OFF} It needs the person's own {{}} account, and the bot is arranging that with "
    "them. Do not take this request up again until you are told to, or they ask again."
)

# A stop can come just as a turn pauses, too early to find it waiting.
_NOT_STOPPED = "not exists (select 1 from requests where key = request and ending > '')"


@dataclass(frozen=True)
class Wait:
    turn: str
    server: str
    user: str
    place: ThreadRef
    origin: str
    privately: bool
    state: str
    request: str


class WaitingQuestions(Repository):
    async def require(self, call_id: str, server: str, *, privately: bool) -> NoReturn:
        """Refuse a call, and pause its turn until the person has connected `server`.

        With `privately`, a question from a channel goes on in the person's direct messages: at
        once, if they are connected already.
        """
        if (call := await Calls(self.db).get(call_id)) is None:  # it belongs to no turn
            raise Refused(f"This needs the person's own {server} account, in a direct message.")
        await self._add(call, server, privately=privately)
        raise Refused(PAUSED.format(server))

    @thread_transaction
    def _add(self, call: Call, server: str, *, privately: bool) -> None:
        if is_forgotten(self.db, call.turn):
            return
        self.db.defer(
            """insert into account_waits
                   (turn, server, user_id, place, origin, privately, request, created_at)
               values (?, ?, ?, ?, ?, ?, ?, ?) on conflict (turn, server) do update
               set privately = account_waits.privately | excluded.privately""",
            *(call.turn, server, call.user, str(call.place), call.origin, int(privately)),
            *(call.request, time.time()),
        )

    @read_only
    def of_turn(self, turn: str) -> list[Wait]:
        return self._where("turn = ?", turn)

    @read_only
    def of_user(self, user: str) -> list[Wait]:
        """Those that still wait."""
        return self._where(f"user_id = ? and state = 'waiting' and {_NOT_STOPPED}", user)

    @thread_transaction
    def mark(self, request: Request, state: str) -> None:
        sql = "update account_waits set state = ?, request = ? where turn = ?"
        self.db.defer(sql, state, request.key, request.turn)

    @thread_transaction
    def release(self, wait: Wait, connected: Collection[str]) -> Unpause | None:
        """Journal the request that resumes a turn, if it now has every account that it needs."""
        waits = self._where("turn = ?", wait.turn)
        if not waits or any(w.state != "waiting" or w.server not in connected for w in waits):
            return None
        self.db.defer("update account_waits set state = 'released' where turn = ?", wait.turn)
        key = f"connected:{wait.request}"
        request = Unpause(key, wait.user, wait.place, wait.turn, origin=wait.origin)
        return request if add_request(self.db, request) else None

    @thread_transaction
    def expire(self, place: ThreadRef, request: str) -> list[Wait]:
        """Give up on what a request paused for, if that still waits, and return it."""
        paused = f"place = ? and request = ? and state in ('waiting', 'expired') and {_NOT_STOPPED}"
        sql = f"update account_waits set state = 'expired' where {paused}"
        self.db.execute(sql, str(place), request)
        return self._where(paused, str(place), request)

    @thread_transaction
    def go_on(self, request: Request, note: Item) -> None:
        """End a turn's wait, and tell the model."""
        self.db.defer("delete from account_waits where turn = ?", request.turn)
        label = self.db.value("select count(*) from calls where turn = ?", request.turn)
        Transcript(self.db).add_in_transaction(request, f"connected {label}", [note])

    @thread_transaction
    def drop(self, wait: Wait) -> bool:
        sql = "delete from account_waits where turn = ? and state = 'waiting'"
        return bool(self.db.execute(sql, wait.turn))

    def _where(self, condition: str, *values: str) -> list[Wait]:
        sql = f"select * from account_waits where {condition} order by created_at"
        return [
            Wait(
                row["turn"],
                row["server"],
                row["user_id"],
                ThreadRef.parse(row["place"]),
                row["origin"],
                bool(row["privately"]),
                row["state"],
                row["request"],
            )
            for row in self.db.rows(sql, *values)
        ]
