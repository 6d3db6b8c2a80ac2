import asyncio

import pytest
from grpc import StatusCode

from grokdesk import action
from grokdesk.runtime import queue
from grokdesk.testing import Thread
from grokdesk.testing.xai import Say, Search

SOURCE = "https://example.com/news"


def told(seen):
    return "\n".join(message.text for message in seen.history)


def posts(channel):
    return [message.markdown for message in channel.messages]


async def test_a_card_then_runs_that_know_the_last_and_can_be_followed_up(
    office, model, lee, brand, propose, at
):
    office.configure(actions={"create_schedule": {"approval": "none"}})
    mia = office.user("mia", tz="Europe/Paris")
    (card,) = (await propose(mia, cron="0 9 * * 1-5")).cards
    for words in ("Tell the news", "#brand", *(f"0{day} Jan 2040, 09:00 CET" for day in "234")):
        assert words in card.text

    await at(13)  # the first of them has passed
    model.will_say("Scheduled.")
    await mia.clicks("Approve", on=card)
    await at(7.99, day=1)
    assert brand.messages == []

    model.will(Search("news", [SOURCE]), Say("Rain <!channel>"))
    await at(8, day=1)
    await office.restart()
    await office.settled()
    (post,) = brand.messages
    assert "<!channel>" not in post.markdown
    assert all(part in post.text for part in ("Rain", SOURCE, "Searched the web", f"<@{mia.id}>"))
    assert {"create_schedule", "nothing_to_report"}.isdisjoint(model.requests[-1].functions)

    model.will_say("Sun")
    await at(8, day=2)
    second = model.requests[-1]
    assert not second.previous_response_id
    assert "Rain" in told(second) and "Tue 03 Jan 2040, 09:00 CET" in told(second)

    model.will_say("In Lille.")
    thread = await lee.says("@Grok where?", to=Thread(brand, post.ts))
    assert thread.answers == ["In Lille."]
    assert told(model.requests[-1]).count("Rain") == 1
    assert mia.dm.messages == []


async def test_three_days_down_make_one_catch_up_and_nothing_early(
    office, model, dana, brand, schedule, at
):
    await at(20)
    await schedule(task="Morning", cron="0 8 * * *")
    await schedule(task="Evening", cron="30 19 * * *")
    await office.stop()
    office.seconds_ahead += (3 * 24 + 15) * 3600  # to 11:00
    model.will_say("Caught up")
    await office.start()
    await office.settled()
    await at(19.49, day=4)
    assert posts(brand) == ["Caught up"]
    assert told(model.requests[-1]).endswith("Morning")
    (missed,) = dana.dm.messages
    assert "Evening" in missed.text and "|6 January 2040 at 19:30 UTC>" in missed.text

    model.will_say("Good evening")
    await at(19.5, day=4)
    assert posts(brand)[1:] == ["Good evening"]
    assert told(model.requests[-1]).endswith("Evening")


async def test_a_timer_notices_that_the_wall_clock_has_jumped(
    office, model, brand, schedule, monkeypatch
):
    monkeypatch.setattr(queue, "MAX_TIMER_SECONDS", 0.01)
    await schedule()
    model.will_say("Awake")
    office.seconds_ahead += 3 * 3600
    await asyncio.wait_for(office.slack.until(lambda: brand.messages), 10)
    assert posts(brand) == ["Awake"]


async def test_a_reminder_approved_too_late_runs_at_once_and_a_past_one_is_refused(
    model, dana, propose, at
):
    reminder = {"channel": None, "cron": None, "at": "2040-01-02T09:00:00"}
    thread = await propose(**reminder)
    assert "Your direct messages" in thread.cards[0].text
    await at(12)
    model.will_say("Call Lee")
    model.will_say("Call Lee")
    await dana.clicks("Approve", on=thread.cards[0])
    assert "has passed" in thread.last.text
    assert posts(dana.dm) == ["Call Lee"]
    assert "No schedules" in (await dana.runs("schedules")).text

    model.will_call("create_schedule", task="Call", **reminder)
    model.will_say("Too late.")
    assert (await dana.says("@Grok remind me")).cards == []
    assert "not in the future" in told(model.requests[-1])


async def test_a_watch_is_silent_only_by_its_signal(model, dana, brand, schedule, at):
    await schedule(watch=True)
    model.will_call("nothing_to_report")
    model.will_say("All quiet.")
    await at(9)
    assert brand.messages == dana.dm.messages == []

    model.will_say("Nothing to report, except a fire.")
    await at(9, day=1)
    assert posts(brand) == ["Nothing to report, except a fire."]


async def test_a_run_asks_its_owner_and_still_cannot_schedule_after_the_card(
    office, model, dana, brand, team, schedule, at
):
    await schedule()
    model.will_call("send_team_message", channel="#team", message="Hello")
    await at(9)
    why, card = dana.dm.messages
    assert "Tell the news" in why.text
    assert brand.messages == team.messages == []

    await office.restart()
    model.will_call("create_schedule", task="More", cron="0 9 * * *")
    model.will_say("I told the team.")
    await dana.clicks("Approve", on=card)
    assert "nobody attends" in told(model.requests[-1])
    assert (posts(team), posts(brand)) == (["Hello"], ["I told the team."])
    assert "✓ Posted in #team" in brand.messages[0].text
    assert card.buttons == []


@pytest.mark.needs("server_tools")
async def test_a_private_mark_follows_the_output_to_the_next_run_and_the_thread(
    office, model, lee, brand, schedule, at
):
    @action(read_only=True)
    async def revenue() -> str:
        """Today's revenue."""
        return "7"

    office.install(revenue)
    await schedule()
    model.will_call("revenue")
    model.will_say("Revenue is 7")
    await at(9)
    model.will_say("Yes.")
    await lee.says("@Grok is that good?", to=Thread(brand, brand.messages[0].ts))
    model.will_say("As before")
    await at(9, day=1)
    offered = ["web_search" in seen.tools for seen in model.requests[-4:]]
    assert offered == [True, False, False, False]


async def test_failures_go_to_the_owner_and_three_pause_it(
    office, model, dana, brand, schedule, at
):
    await schedule()
    model.will_fail(StatusCode.INVALID_ARGUMENT, "no")
    await at(9)
    asked = len(model.requests)
    office.configure(limits={"usd_per_user_day": 0.000001})
    for day in (1, 2, 3):
        await at(9, day)
    failed, capped, _, paused = dana.dm.messages
    assert "did not finish" in failed.text
    assert "daily limit" in capped.text and capped.buttons == ["Ask an admin for more"]
    assert "I paused" in paused.text
    assert (brand.messages, len(model.requests)) == ([], asked)


@pytest.mark.parametrize("loss", ["deactivated", "no such channel", "shared"])
async def test_losing_the_owner_or_the_channel_pauses_it(
    model, dana, admin, brand, schedule, at, loss
):
    brand.private = True
    brand.members.add(dana.id)
    await schedule()
    dana.user.deleted = loss == "deactivated"
    brand.shared = loss == "shared"
    if loss == "no such channel":
        brand.members.remove(dana.id)
    await at(9)
    listed = await admin.runs("schedules")
    assert "Paused" in listed.text and loss in listed.text
    assert (brand.messages, len(model.requests)) == ([], 2)
    assert dana.user.deleted or loss in dana.dm.messages[0].text


async def test_a_channel_lost_while_a_card_waits_gets_no_post(model, dana, brand, schedule, at):
    await schedule()
    model.will_call("send_team_message", channel="#general", message="Hello")
    await at(9)
    brand.shared = True
    model.will_say("Secret plans")
    await dana.clicks("Deny", on=dana.dm.messages[-1])
    assert brand.messages == []
    assert "I paused" in dana.dm.messages[-1].text


async def test_a_runs_report_goes_to_its_channel(model, brand, schedule, at):
    await schedule()
    model.will_call("create_report", title="News", content="Rain")
    model.will_say("See the report.")
    await at(9)
    upload, post = brand.messages
    assert (upload.files[0].name, post.markdown) == ("news.md", "See the report.")


async def test_cards_that_nobody_decides_pause_it_too(model, dana, brand, schedule, at):
    await schedule()
    for day in range(3):
        model.will_call("send_team_message", channel="#general", message="Hello")
        await at(9, day)
    await at(9, day=3)
    assert "I paused" in dana.dm.messages[-1].text
    assert brand.messages == []


async def test_switching_schedules_off_pauses_those_that_fall_due(
    office, model, dana, brand, schedule, at
):
    await schedule()
    office.configure(actions={"create_schedule": {"enabled": False}})
    await at(9)
    assert "This kind of work is switched off" in dana.dm.messages[0].text
    assert (brand.messages, len(model.requests)) == ([], 2)


async def test_a_one_off_whose_card_expires_tells_its_owner(model, dana, schedule, at):
    await schedule(cron=None, at="2040-01-02T09:00:00")
    model.will_call("send_team_message", channel="#general", message="Hello")
    await at(9)
    await at(10, day=1)
    failed, paused = dana.dm.messages[-2:]
    assert "Nobody decided" in failed.text and "I paused" in paused.text


async def test_a_runs_chart_goes_to_its_channel(model, brand, schedule, at):
    await schedule()
    model.will_call("show_chart", title="Rain", labels=["Mon"], values=[3])
    model.will_say("See the chart.")
    await at(9)
    chart, post = brand.messages
    assert (chart.blocks[0]["type"], post.markdown) == ("data_visualization", "See the chart.")


async def test_a_runs_file_from_code_goes_to_its_channel(office, model, brand, schedule, at):
    office.configure(tools={"code_execution": {"enabled": True}})
    await schedule()
    files = [("rain.csv", b"3"), ("none.csv", b"")]
    model.will(Search("save", tool="code_execution", files=files), Say("See the file."))
    await at(9)
    upload, post = brand.messages
    assert upload.files[0].name == "rain.csv"
    assert "I could not attach none.csv" in post.text
