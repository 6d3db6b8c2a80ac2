"""The core's events, and what it does when a feature is missing or faulty."""

from grokdesk.records import Click, ThreadRef
from grokdesk.runtime import events


async def test_a_turn_announces_its_steps_in_order(office, model, dana):
    kinds = [
        events.RequestStarted,
        events.TurnStarted,
        events.ModelRequestStarted,
        events.TextWritten,
        events.ModelRequestEnded,
        events.TurnEnded,
        events.RequestEnded,
    ]
    seen = []
    for kind in kinds:
        office.bot.services.events.listen(kind, seen.append)
    model.will_say("Hello.")
    await dana.says("@Grok hi")
    assert list(dict.fromkeys(map(type, seen))) == kinds
    assert events.TurnEnded("answered") in seen


async def test_a_listener_that_raises_does_not_break_the_turn(office, model, dana):
    office.bot.services.events.listen(events.TurnStarted, lambda _: 1 / 0)
    model.will_say("Hello.")
    thread = await dana.says("@Grok hi")
    assert thread.last.text == "Hello."


async def test_a_journaled_click_for_an_absent_feature_is_dropped(office, dana):
    ended = []
    office.bot.services.events.listen(events.RequestEnded, ended.append)
    await office.bot.queue.submit(Click("click", dana.id, ThreadRef(""), action="gone"))
    await office.settled()
    assert [each.error for each in ended] == [None]
    assert await office.bot.queue.journal.pending() == []
    assert dana.dm.messages == []
