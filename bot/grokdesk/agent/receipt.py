"""What goes under an answer. It comes from the records, so the model cannot forge it."""

from dataclasses import replace

from grokdesk.agent.turn import Turn, TurnState
from grokdesk.errors import ChatRefused
from grokdesk.policy import reaches_outside
from grokdesk.records import Call, CallState, Footer, Item, Notice, Outcome
from grokdesk.services import Services

OUTSIDE_CLOSED = "This thread holds internal data, so I do not search the web or X here unasked."
NOTICE_SECONDS = 365 * 86400  # how long a thread is not told the same again
SUMMARISED = "This thread grew too long for Grok, so its older part was summarised."
NO_ANSWER = "Grok ended without a written answer. Ask again if you need one."


async def footer(services: Services, turn: Turn, state: TurnState) -> Footer:
    calls = tuple(
        call
        for call in state.calls
        if call.request == turn.request.key
        and call.state is CallState.FINISHED
        and call.outcome is not Outcome.DUPLICATE
    )
    notice = state.ending.notice if state.ending else None
    if not (notice or turn.has_text or calls or state.is_waiting):
        notice = Notice(NO_ANSWER)
    # Research done before a card is what the answer after it rests on, so it is listed there.
    research = state.answers if turn.has_text or not state.is_waiting else ()
    citing: list[Item | Call] = [*research, *calls]
    summarised = (SUMMARISED,) if await services.store.summaries.made_for(turn.request) else ()
    remarks = await services.store.seen.remarks(turn.request) + summarised
    return Footer(
        notice=notice,
        tools_used=tuple(dict.fromkeys(tool for answer in research for tool in answer.tools_used)),
        calls=calls,
        remarks=remarks + ((OUTSIDE_CLOSED,) if await _must_say_closed(services, turn) else ()),
        sources=tuple(dict.fromkeys(source for each in citing for source in each.sources)),
    )


async def _must_say_closed(services: Services, turn: Turn) -> bool:
    """Only one request in a thread says so, and it still does if it is resumed after a crash."""
    request = turn.request
    return await _outside_is_closed(services, turn) and await services.store.claims.take(
        f"outside closed in {request.place}", request.key, NOTICE_SECONDS
    )


async def _outside_is_closed(services: Services, turn: Turn) -> bool:
    try:
        context = await services.context(turn.request)
    except ChatRefused:  # a remark is not worth losing the answer for
        return False
    return context.private and reaches_outside(
        services.manifest, replace(context, private=False, only_source="")
    )
