"""The agent's handlers."""

from functools import partial

from grokdesk.agent.admission import TurnSlots
from grokdesk.agent.approvals import Approvals
from grokdesk.agent.built_ins import built_ins
from grokdesk.agent.calls import CallExecutor
from grokdesk.agent.follow_ups import is_to_be_answered
from grokdesk.agent.loop import Loop
from grokdesk.agent.rounds import Rounds
from grokdesk.feature import App, Parts
from grokdesk.privacy import housekeeping
from grokdesk.records import (
    CloseCards,
    ExpireCard,
    MessageEdited,
    NothingToStop,
    Question,
    TurnRequest,
)
from grokdesk.slack.edits import Edits


def parts(app: App) -> Parts:
    services, canceller = app.services, app.canceller
    approvals, edits = Approvals(services), Edits(services, app.chat)
    loop = Loop(services, Rounds(services), CallExecutor(services, approvals), canceller)

    async def answer(request: TurnRequest) -> None:
        request = await edits.latest(request)
        if not isinstance(request, Question) or await is_to_be_answered(services, request):
            await loop.answer(request)

    in_a_slot = TurnSlots(services, canceller).around(answer)
    return Parts(
        actions=built_ins(services),
        handlers={
            Question: in_a_slot,
            TurnRequest: in_a_slot,
            MessageEdited: edits.correct,
            ExpireCard: approvals.expire,
            CloseCards: canceller.close_cards,
            NothingToStop: canceller.say_nothing_to_stop,
        },
        buttons={"approve": approvals.click, "deny": approvals.click},
        on_clock_change=[partial(housekeeping.shorten_cards, services)],
        tasks=[canceller.follow_others],
    )
