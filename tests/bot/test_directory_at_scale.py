"""The directory is filled once, kept true by events, and spares Slack's quotas."""

import asyncio
import time

import pytest

from grokdesk import Context, action
from grokdesk.privacy.erasure import Eraser, Scope
from grokdesk.records import Request, ThreadRef
from grokdesk.slack.cache import RefreshingCache
from grokdesk.slack.directory import STORED_SECONDS
from grokdesk.testing.xai import Call, Say


def calls(slack, method):
    return [call.arguments for call in slack.calls if call.method == method]


async def filled(office):
    directory = office.bot.services.directory
    for listing in directory.people_list, directory.channel_list:
        while await listing.fill_page():
            pass
    return directory


async def start_anew(office):
    """Restart as if nothing had been listed."""
    await filled(office)
    db = office.bot.services.db
    await db.run(lambda: [db.execute(f"delete from directory{end}") for end in ("", "_lists")])
    await office.stop()
    office.slack.calls.clear()
    await office.start()
    return office.bot.services.directory


@pytest.fixture
async def company(office, slack):
    """Ten pages of people, who are all in #general, and ten of channels."""
    slack.page_size = 5
    people = [office.user(f"person{n}", admin=n == 7) for n in range(48)]
    for number in range(48):
        slack.add_channel(f"room{number}", has_bot=False)
    await start_anew(office)
    await filled(office)
    await office.restart()
    slack.calls.clear()
    return people


@pytest.fixture
def directory(office, company):
    return office.bot.services.directory


async def test_after_a_restart_a_name_costs_one_call_and_a_wrong_one_three(slack, directory):
    assert (await directory.find_channel("#room20")).name == "room20"
    assert [call.method for call in slack.calls] == ["conversations.info"]
    assert await directory.find_channel("#nowhere") is None
    assert len(slack.calls) == 3


async def test_new_channels_are_found_with_or_without_an_event(slack, directory):
    made = await slack.create_channel("fresh", has_bot=False)
    assert (await directory.find_channel("#fresh")).id == made.id
    await slack.rename(made, "renamed")
    assert (await directory.find_channel("#renamed")).id == made.id
    assert not calls(slack, "conversations.list")
    assert await directory.find_channel("#fresh") is None
    unheard = slack.add_channel("unheard", has_bot=False)
    assert (await directory.find_channel("#unheard")).id == unheard.id


async def test_the_first_fill_reads_on_after_a_restart_and_hides_no_channel(office, slack, company):
    slack.fail("conversations.list", "missing_scope", skip=4, times=None)
    directory = await start_anew(office)
    await slack.until(lambda: len(calls(slack, "conversations.list")) == 5)
    made = await slack.create_channel("fresh", has_bot=False)
    assert (await directory.find_channel("#fresh")).id == made.id
    await office.stop()
    slack.heal()
    slack.calls.clear()
    await office.start()
    assert await office.bot.services.directory.find_channel("#room47")
    assert calls(slack, "conversations.list")[0]["cursor"] == "offset:20"


async def test_pages_shrink_until_slack_can_serve_them(office, slack, team):
    slack.failing_limit = 500
    directory = await start_anew(office)
    assert (await directory.find_channel("#team")).id == team.id
    limits = [int(each["limit"]) for each in calls(slack, "conversations.list")]
    assert (limits[0], limits[-1]) == (999, 499)


async def test_a_direct_message_from_someone_new_needs_no_look_up(office, slack, model, company):
    model.responder = lambda seen: [Say("Noted.")]
    for person in *company[:3], None:
        user = person.user if person else await slack.hire("newcomer")
        await slack.say(user, slack.dm(user), "hello")
        await office.settled()
        assert slack.dm(user).messages[-1].is_bot
    assert calls(slack, "users.info") == calls(slack, "conversations.info") == []


async def test_guests_and_admins_are_known_locally_and_follow_events(
    office, slack, company, directory
):
    general, admin = office.general, company[7].user
    assert not await directory.has_guests(general.id)
    assert not calls(slack, "users.list") + calls(slack, "users.info")
    assert await directory.admins() == [admin.id]
    assert (await directory.person(admin.id)).is_admin

    admin.admin, admin.guest, company[8].user.admin = False, True, True
    await slack.announce_changes()
    assert not (await directory.person(admin.id)).is_admin
    assert await directory.admins() == [company[8].id]
    assert await directory.has_guests(general.id)
    await slack.leave(admin, general)
    assert not await directory.has_guests(general.id)
    await slack.share(general)
    assert (await directory.channel(general.id)).is_shared


async def test_a_late_event_grants_nothing(slack, company, directory):
    user = company[0].user
    for user.admin in (True, False):
        await slack.announce_changes()
    await slack.deliver(*slack.deliveries[-2], retry=1)
    assert not (await directory.person(user.id)).is_admin
    assert user.id not in await directory.admins()


async def test_a_slow_page_does_not_undo_an_event(office, slack, admin):
    await filled(office)
    gate = slack.hold("users.list", after=True)
    directory = await start_anew(office)
    await gate.reached()
    admin.user.admin = False
    await slack.announce_changes()
    gate.release()
    await filled(office)
    assert not (await directory.person(admin.id)).is_admin


async def test_leaving_a_group_takes_effect_at_once(office, slack, dana):
    group = slack.add_group("press", [dana.id])
    office.configure(admins=["@press"])
    directory = office.bot.services.directory
    await slack.announce_changes()
    assert "press" in (await directory.person(dana.id)).groups
    group.members.clear()
    await slack.announce_changes()
    assert not (await directory.person(dana.id)).groups


async def test_without_an_event_an_entry_expires_and_an_effect_still_asks(
    office, slack, model, company, directory, team
):
    slack.announces_changes = False
    office.configure(actions={"send_team_message": {"approval": "none"}})
    first, second = company[:2]
    first.user.guest = second.user.guest = True
    model.will(Call("send_team_message", {"channel": "#team", "message": "Hello."}))
    model.will_say("Noted.")
    await first.says("@Grok tell the team")
    assert "error" in model.requests[-1].results[0]
    assert team.messages == []

    db, old = office.bot.services.db, time.time() - STORED_SECONDS
    await db.run(lambda: db.execute("update directory set seen_at = ?", old))
    assert (await directory.person(second.id)).is_guest


async def test_private_reads_leave_the_last_of_a_quota_to_effects(office, slack, model, dana):
    @action(read_only=True, private=True)
    async def sales(ctx: Context) -> str:
        """Sales."""
        return "42"

    office.install(sales, users=["@finance"])
    slack.add_group("finance", [dana.id])
    office.configure(limits={"slack_quota_factor": 1})
    for _ in range(10):
        await office.bot.services.chat.api.call("usergroups.list")
    slack.calls.clear()
    model.will(Call("sales"))
    model.will_say("42.")
    await dana.says("@Grok sales?", to=dana.dm)
    assert "42" in model.requests[-1].results[0]
    assert len(calls(slack, "usergroups.list")) == 1


async def test_a_crowd_of_fresh_look_ups_costs_two_calls(slack, company, directory):
    await asyncio.gather(*(directory.person(company[0].id, fresh=True) for _ in range(20)))
    assert len(calls(slack, "users.info")) == 2


async def test_a_look_up_that_an_event_overtook_is_not_kept():
    answers = asyncio.Queue()
    cache = RefreshingCache(lambda _: answers.get())
    cache.expect("U1")
    cache.drop("U1")
    for answer in "admin", "demoted":
        answers.put_nowait(answer)
    assert [await cache.get("U1"), await cache.get("U1")] == ["demoted"] * 2


async def test_forgetting_a_person_erases_their_profile(office, slack, company, directory):
    person = company[0]
    await directory.dm(person.id)
    order = Request("order", person.id, ThreadRef(""))
    await Eraser(office.bot.services.db).erase(order, Scope(person.id), by_admin=False)
    await office.restart()
    await office.bot.services.directory.person(person.id)
    await office.bot.services.directory.dm(person.id)
    assert (len(calls(slack, "users.info")), len(calls(slack, "conversations.open"))) == (1, 2)
