"""The SQL that saves ratings, counts them, and decides which of their words may be shown."""

import json
import time
from collections.abc import Container
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from grokdesk.db.database import Repository, read_only, transaction_on
from grokdesk.features.feedback.answers import Answer, actions_called, read_answer, said_before
from grokdesk.privacy.erasure import catch_up
from grokdesk.records import Json, Request, ThreadRef

LOCK = "ratings"
PAGE = 200


@dataclass(frozen=True)
class Verdict:
    is_up: bool
    reason: str | None = None  # None from a click, which leaves what a form said of the same thumb
    sends_words: bool = False


@dataclass(frozen=True)
class Rating:
    """A rating as admins may see it. `question` and `answer` are None if they are withheld."""

    id: int
    turn: str
    rated_at: float
    user: str
    is_up: bool
    reason: str
    channel: str
    is_private: bool
    sends_words: bool
    model: str
    tools: list[str]
    ticks: int
    seconds: float
    question: str | None
    answer: str | None


def monday(at: float) -> str:
    day = datetime.fromtimestamp(at, UTC).date()
    return str(day - timedelta(days=day.weekday()))


class Ratings(Repository):
    @read_only
    def answer(self, turn: str) -> Answer | None:
        return read_answer(self.db, turn)

    @transaction_on(lambda answer, *_, **__: [LOCK, answer.place])
    def save(
        self,
        answer: Answer,
        request: Request,
        verdict: Verdict,
        actions: Container[str],
        *,
        is_private: bool,
    ) -> None:
        """Keep a person's rating, unless they have given a later one or the answer is erased."""
        db, turn, channel = self.db, answer.turn, request.place.channel
        catch_up(db, answer.place)
        position = db.value("select id from requests where key = ?", request.key)
        theirs = "ratings where turn = ? and user_id = ?"
        old = next(iter(db.rows(f"select * from {theirs}", turn, request.user)), None)
        if not read_answer(db, turn) or (old and old["position"] >= position):
            return
        if old and verdict.reason is None and old["is_up"] == verdict.is_up:
            verdict = Verdict(verdict.is_up, old["reason"], bool(old["sends_words"]))
        if old:
            db.execute(f"delete from {theirs}", turn, request.user)
            if old["reason"]:
                db.request_scrub()
        # A name that the model made up could be any words from the conversation.
        called = [
            name for name, done in actions_called(db, turn).items() if done or name in actions
        ]
        message = self._message(answer)
        db.insert(
            "ratings",
            turn=turn,
            user_id=request.user,
            position=position,
            is_up=int(verdict.is_up),
            reason=(verdict.reason or "").replace("\0", ""),
            sends_words=int(verdict.sends_words),
            rated_at=time.time(),
            asker=answer.asker,
            place=str(answer.place),
            shown_in=str(ThreadRef(channel, request.place.thread or message)),
            channel=channel,
            message=message,
            is_private=int(is_private or bool(old and old["is_private"])),
            week=monday(answer.written_at),
            model=answer.model,
            tools=json.dumps(sorted({*answer.server_tools, *called})),
            ticks=int(db.value("select sum(ticks) from spend where turn = ?", turn) or 0),
            seconds=answer.seconds,
        )

    def _message(self, answer: Answer) -> str:
        """The ts of the message that has the thumbs."""
        sql = """select ts from posts where ts <> '' and owner in (select cast(? as text)
            union select 'reply:' || request from items where turn = ?) order by id desc limit 1"""
        return self.db.value(sql, answer.turn, answer.turn) or ""

    @read_only
    def has_any(self, channel: str, message: str = "") -> bool:
        sql = "select 1 from ratings where channel = ? and ? in ('', message) limit 1"
        return bool(self.db.value(sql, channel, message))

    @transaction_on(LOCK)
    def delete(self, channel: str, message: str = "") -> None:
        """Delete the ratings of a message, or of a whole channel."""
        sql = "delete from ratings where channel = ? and ? in ('', message)"
        self.db.execute(sql, channel, message)
        self.db.request_scrub()

    @transaction_on(LOCK)
    def mark_private(self, channel: str) -> None:
        self.db.defer("update ratings set is_private = 1 where channel = ?", channel)

    @read_only
    def counts(self, since: float) -> list[Json]:
        """`ups` and `total` for each week, model, channel and set of tools."""
        return self.db.rows(
            """select week, model, channel, tools, sum(is_up) as ups, count(*) as total
               from ratings where week >= ? group by week, model, channel, tools""",
            monday(since),
        )

    @read_only
    def latest_down(self, limit: int) -> list[Rating]:
        return self._where("is_up = 0 order by rated_at desc limit ?", limit)

    @read_only
    def page(self, since: float, after: int) -> list[Rating]:
        """The next ratings after an id, oldest first."""
        order = f"order by position limit {PAGE}"
        return self._where(f"rated_at >= ? and position > ? {order}", since, after)

    @read_only
    def with_earlier(self, id: int) -> tuple[Rating, list[tuple[bool, str]]] | None:
        """A rating and, if its conversation is public, what was said before its question."""
        for rating in self._where("position = ?", id):
            return rating, [] if rating.is_private else said_before(self.db, rating.turn)
        return None

    def _where(self, condition: str, *values: object) -> list[Rating]:
        rows = self.db.rows(f"select * from ratings where {condition}", *values)
        return [_rating(row, read_answer(self.db, row["turn"])) for row in rows]


def _rating(row: Json, answer: Answer | None) -> Rating:
    is_private = bool(row["is_private"] or (answer and answer.is_private))
    question = text = None
    if answer and (row["sends_words"] or not is_private):
        text = answer.text
        # Only its owner has seen the whole task of a run that has no thread.
        if not answer.place.is_hidden or row["user_id"] == answer.asker:
            question = answer.question
    return Rating(
        id=row["position"],
        turn=row["turn"],
        rated_at=row["rated_at"],
        user=row["user_id"],
        is_up=bool(row["is_up"]),
        reason=row["reason"],
        channel=row["channel"],
        is_private=is_private,
        sends_words=bool(row["sends_words"]),
        model=row["model"],
        tools=json.loads(row["tools"]),
        ticks=row["ticks"],
        seconds=row["seconds"],
        question=question,
        answer=text,
    )
