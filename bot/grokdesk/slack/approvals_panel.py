"""App Home's list of the cards that wait for the viewer, and of those that they asked for."""

import time
from dataclasses import replace

from grokdesk.db.database import Database, Repository, decode, read_only, transaction_on
from grokdesk.ports import Queue
from grokdesk.records import Call, Json, ThreadRef
from grokdesk.slack import blocks
from grokdesk.slack.card_copies import CardCopies
from grokdesk.slack.cards import Copy, asked_by, compact_card, sentence, status, withdraw_button
from grokdesk.slack.home import Viewer, header
from grokdesk.slack.intake import OpenHome
from grokdesk.slack.markdown import MAX_MESSAGE_BYTES
from grokdesk.slack.markup import escape, link
from grokdesk.text import digest

MAX_CARDS = 5  # of each kind, since all panels together get 100 blocks
MAX_SENTENCE_CHARACTERS = 200

_OPEN = "calls where state <> 'finished' and state = 'awaiting'"


class OpenCards(Repository):
    @read_only
    def asked_by(self, user: str) -> tuple[list[Call], int]:
        return self._oldest("user_id = ?", user)

    @read_only
    def waiting_for(self, user: str, *, is_admin: bool) -> tuple[list[Call], int]:
        mine = f'%"approvers": [%"{user}"%], "decided_at"%'
        calls, more = self._oldest(
            "user_id <> ? and (body like ? or body like ?)",
            user,
            mine,
            '%"state": "awaiting", "approval": "admin"%' if is_admin else mine,
        )
        # A pattern can also match what a card shows, so the fields have the last word.
        calls = [c for c in calls if not c.is_held or c.user == user]
        calls = [c for c in calls if user in c.approvers or (is_admin and c.approval == "admin")]
        return calls, more

    def _oldest(self, condition: str, *values: str) -> tuple[list[Call], int]:
        """The oldest open calls that meet a condition, and how many more there are."""
        source = f"{_OPEN} and {condition}"
        sql = f"select body from {source} order by position limit {MAX_CARDS}"
        calls = [decode(Call, body) for body in self.db.column(sql, *values)]
        if len(calls) < MAX_CARDS:
            return calls, 0
        return calls, self.db.value(f"select count(*) from {source}", *values) - len(calls)

    @transaction_on()
    def note_shown(self, user: str, calls: list[Call]) -> None:
        """Record these copies among the posts, with the viewer for their place."""
        for call in calls:
            self.db.defer_insert(
                "posts",
                key=f"home:{call.id}/{user}",
                owner=f"home:{call.id}",
                place=user,
                streamed=0,
                created_at=time.time(),
            )

    @read_only
    def viewers(self, call_id: str) -> list[str]:
        return self.db.column("select place from posts where owner = ?", f"home:{call_id}")


class ApprovalsPanel:
    def __init__(self, db: Database, copies: CardCopies, queue: Queue) -> None:
        self._cards = OpenCards(db)
        self._copies = copies
        self._queue = queue

    async def render(self, viewer: Viewer) -> list[Json]:
        user = viewer.person.id
        theirs, more_theirs = await self._cards.waiting_for(user, is_admin=viewer.is_admin)
        own, more_own = await self._cards.asked_by(user)
        page = [header("Waiting for approval")]
        if not (theirs or own):
            return page + blocks.sections("Nothing is waiting.")
        await self._cards.note_shown(user, theirs + own)
        for call in theirs:
            (copy,) = await self._copies.direct_copies(call, [user])
            whole = compact_card(call, copy)
            # Nobody may decide on less than all of it.
            fits = blocks.weight(whole) <= MAX_MESSAGE_BYTES
            page += whole if fits else await self._summary(call, replace(copy, thread_link=""))
        if more_theirs:
            page += blocks.small_print(f"And {more_theirs:,} more, which appear as you decide.")
        for call in own:
            (copy,) = await self._copies.direct_copies(call, [user])
            page += await self._summary(call, Copy(reader=user, names=copy.names))
        if more_own:
            page += blocks.small_print(f"And {more_own:,} more that you asked for.")
        return page

    async def refresh(self, call: Call) -> None:
        """Redraw the tabs that show this card."""
        version = digest(status(call, Copy()), 12)
        for user in await self._cards.viewers(call.id):
            key = f"home:{user}:{call.card}:{version}"
            await self._queue.submit(OpenHome(key, user, ThreadRef("")))

    async def _summary(self, call: Call, copy: Copy) -> list[Json]:
        """One block that leads to the card."""
        is_own = copy.reader == call.user
        opening = escape(sentence(call, copy)[:MAX_SENTENCE_CHARACTERS])
        asker = "You asked." if is_own and not call.is_unasked else f"{asked_by(call)}."
        where = link(await self._copies.link_for(call, copy.reader), "Open the card")
        block = blocks.sections(f"{opening}\n{asker} {status(call, copy)} {where}")[0]
        for button in withdraw_button(call) if is_own else ():
            block["accessory"] = blocks.button(button)
        return [block]
