"""A card's state machine, against a plain account of the rules."""

import random
from collections import Counter

from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.cards import Cards, Voter
from grokdesk.agent.store.transcript import add_call
from grokdesk.db.location import open_database
from grokdesk.records import Call, CallState, ThreadRef

DEADLINE = 100


async def play(db, chance, name):
    calls, cards = Calls(db), Cards(db)
    first = Call(name, ThreadRef("C1", name), name, name, "asker", "pay", "0", "m")
    await db.run(lambda: add_call(db, first))
    copies = [await calls.move(first, CallState.AWAITING, expires_at=DEADLINE)]
    revision, editor, yeses, end = 0, "asker", [], ""
    for _ in range(12):
        seen, user = chance.choice(copies[-3:]), chance.choice(["asker", "fay", "gus"])
        now = DEADLINE if chance.random() < 0.02 else 0
        (move,) = chance.choices(["approve", "edit", "deny", "withdraw"], [8, 8, 1, 1])
        if move == "approve":
            await cards.approve(seen, Voter(user, is_approver=user != "asker"), now)
        elif move == "edit":
            await cards.edit(seen, user, now, arguments=str(seen.revision + 1))
        elif move == "deny":
            await cards.deny(seen, user, now)
        else:
            await cards.withdraw(seen, now, resume=False)

        if not end and now:
            end = "expired"
        elif not end and seen.revision == revision:
            if move == "edit":
                revision, editor, yeses = revision + 1, user, []
            elif move == "approve":
                yeses.append(user)
                is_agreed = set(yeses) - {"asker"} and "asker" in (editor, *yeses)
                end = "approved" if is_agreed else ""
            else:
                end = "denied" if move == "deny" else "withdrawn"

        copies.append(call := await calls.get(name))
        decision = "approved" if call.approved else "denied" if call.decided_by else ""
        assert (call.outcome or decision, call.arguments) == (end, str(revision)), name
        assert (call.state is CallState.AWAITING) == (not end)
        assert call.first_arguments == ("0" if revision else "")
        if call.approved:
            assert call.decided_by == next(each for each in yeses if each != "asker")
    return end


async def test_a_card_ends_once_and_by_clicks_on_its_last_revision(tmp_path):
    async with open_database(str(tmp_path / "cards.db")) as db:
        ends = Counter([await play(db, random.Random(seed), str(seed)) for seed in range(120)])
    assert set(ends) == {"", "approved", "denied", "withdrawn", "expired"}
