"""Who is an admin and who is a guest, on Enterprise Grid too."""

import asyncio

import pytest

from grokdesk.errors import SetupError


@pytest.fixture(params=["workspace", "organisation"])
async def grid(request, office, slack):
    slack.enterprise_id = "EORG"
    slack.org_teams = [slack.team_id, "TSALES"] if request.param == "organisation" else None
    await office.restart()
    return office.bot.services.directory


def calls(slack, method):
    return sum(call.method == method for call in slack.calls)


async def test_an_admin_may_have_another_team_id(slack, grid):
    ours, theirs, org = (slack.add_user(name, admin=name != "org") for name in ("a", "b", "org"))
    ours.team, ours.teams = "TOTHER", (slack.team_id,)
    theirs.team = "TOTHER"
    org.team, org.org_admin = "TOTHER", True
    outsider = slack.add_user("outsider", admin=True, external=True)
    people = [await grid.person(user.id) for user in (ours, theirs, org, outsider)]
    assert [person.is_admin for person in people] == [True, False, True, False]
    assert [person.is_guest for person in people] == [False, False, False, True]
    assert await grid.admins() == [ours.id]


async def test_channels_and_groups_are_listed_on_grid(office, slack, model, dana, team, grid):
    slack.add_group("support", [dana.id])
    office.configure(admins=["@support"])
    assert await grid.admins() == [dana.id]
    assert (await grid.find_channel("#team")).id == team.id
    model.will_say("Hello.")
    assert (await dana.says("@Grok hello")).answers == ["Hello."]


async def test_a_name_in_two_workspaces_means_the_channel_with_the_bot(office, slack, team):
    slack.enterprise_id, slack.org_teams = "EORG", [slack.team_id, "TSALES"]
    for name in ("general", "team", "deals"):
        slack.add_channel(name, has_bot=False).team = "TSALES"
    await office.restart()
    find = office.bot.services.directory.find_channel
    assert (await find("#general")).id == office.general.id
    assert await find("#team") is None
    assert (await find("#deals")).name == "deals"


async def test_an_install_in_no_workspace_says_what_to_do(office, slack):
    slack.enterprise_id, slack.org_teams = "EORG", []
    with pytest.raises(SetupError, match="none of its workspaces"):
        await office.restart()


@pytest.mark.parametrize("people", [3, 30])
async def test_askers_share_one_look_for_guests(office, slack, people):
    for number in range(people):
        office.user(f"member{number}")
    has_guests, channel = office.bot.services.directory.has_guests, office.general.id
    assert not any(await asyncio.gather(*(has_guests(channel) for _ in range(10))))
    slack.calls.clear()
    assert not await has_guests(channel)
    assert not slack.calls
    office.user("guest", guest=True)
    assert await has_guests(channel, fresh=True)
    assert await has_guests(channel)
    assert (calls(slack, "conversations.members"), calls(slack, "users.info")) == (1, 1)


async def test_an_empty_channel_has_no_guests(office, team):
    assert not await office.bot.services.directory.has_guests(team.id)


@pytest.mark.parametrize("error", ["missing_scope", 503])
@pytest.mark.parametrize("method", ["conversations.members", "users.list"])
async def test_guests_are_presumed_when_slack_does_not_say(office, slack, method, error):
    for number in range(30):
        office.user(f"member{number}")
    slack.fail(method, error, times=None)
    assert await office.bot.services.directory.has_guests(office.general.id)
