import time

from grokdesk.features.schedules import actions
from grokdesk.features.schedules.store import Schedules
from grokdesk.privacy.audit import Audit
from grokdesk.privacy.retention import apply_retention
from grokdesk.records import ThreadRef
from tests.stored import everything_in


async def test_owners_and_admins_run_pause_resume_and_delete(
    office, slack, model, dana, lee, admin, brand, schedule, at
):
    await schedule(task="Tell <!here> the news")
    assert "No schedules" in (await lee.runs("schedules")).text
    model.will_say("Now")
    await dana.clicks("Run now", on=await dana.runs("schedules"))
    await dana.clicks("Pause", on=await dana.runs("schedules"))
    await at(10)
    for button in ("Resume", "Pause", "Resume"):
        await dana.clicks(button, on=await dana.runs("schedules"))
    model.will_say("Tuesday")
    await at(9, day=1)

    await slack.open_home(admin.user)
    await office.settled()
    delete = slack.homes[admin.id].button("Delete")
    admin.user.admin = False
    await slack.use_home(admin.user, delete)
    await office.settled()
    assert "Only its owner or an admin" in slack.homes[admin.id].text
    admin.user.admin = True
    await slack.use_home(admin.user, delete)
    await office.settled()
    await at(9, day=2)

    assert [message.markdown for message in brand.messages] == ["Now", "Tuesday"]
    assert "deleted your schedule" in dana.dm.messages[-1].text
    log = [entry async for entry in Audit(office.bot.services.db).entries({"kind": "schedule"})]
    assert [entry.action for entry in log] == [
        *("create", "run", "pause", "resume", "pause", "resume", "delete")
    ]
    assert log[-1].user_id == admin.id


async def test_the_number_for_each_person_holds_across_open_cards(
    model, dana, propose, schedule, monkeypatch
):
    monkeypatch.setattr(actions, "MAX_EACH", 1)
    waiting = await propose()
    await schedule()
    model.will_say("No room.")
    await dana.clicks("Approve", on=waiting.cards[0])
    assert "Setting up the schedule: failed" in waiting.last.text
    assert (await dana.runs("schedules")).buttons.count("Delete") == 1


async def test_forgetting_reaches_a_posts_run_and_then_the_schedule(
    office, model, dana, brand, schedule, at
):
    def stored():
        return everything_in(office.database)

    await schedule(task="Count the zebras")
    model.will_say("Eleven giraffes")
    await at(9)
    link = office.bot.services.chat.link(ThreadRef(brand.id, brand.messages[0].ts))
    await dana.clicks("Erase", on=await dana.runs(f"forget {link}"))
    assert b"giraffes" not in stored() and b"zebras" in stored()

    await dana.clicks("Erase", on=await dana.runs("forget me"))
    await at(9, day=1)
    assert b"zebras" not in stored()
    assert len(brand.messages) == 1


async def test_retention_removes_a_long_paused_schedule_and_keeps_a_live_one(
    office, dana, schedule, monkeypatch
):
    await schedule(task="Paused")
    await dana.clicks("Pause", on=await dana.runs("schedules"))
    await schedule(task="Live")
    later = time.time() + 91 * 86_400
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: later)
        await apply_retention(office.bot.services.db, office.bot.services.manifest_file.current)
    kept = await Schedules(office.bot.services.db).listed(dana.id)
    assert [each.task for each in kept] == ["Live"]
