import json

import pytest

from grokdesk import action


@pytest.fixture
def home(office, slack):
    async def open_home(colleague):
        await slack.open_home(colleague.user)
        await office.settled()
        return slack.homes[colleague.id]

    return open_home


def control(page, value):
    return next(c for c in page.controls if value in json.dumps(c))


async def test_a_member_sees_abilities_and_only_their_own_cards_and_spend(
    home, model, dana, lee, team
):
    model.will_call("send_team_message", channel="team", message="hello")
    thread = await dana.says("@Grok greet #team")

    page = await home(dana)
    assert "as a file\n" in page.text
    assert f"You asked. Waiting for <@{dana.id}>" in page.text
    assert f"thread_ts={thread.ts}|Open the card" in page.text
    assert "$0.001" in page.text
    assert page.controls == []

    page = await home(lee)
    assert dana.id not in page.text
    assert "$0.001" not in page.text


async def test_a_guest_sees_nothing_of_the_workspace(office, home):
    assert "send_team_message" not in (await home(office.user("gil", guest=True))).text


async def test_an_admin_sees_all_spend_and_the_cards_that_need_an_admin(
    office, home, model, dana, admin, team
):
    office.configure(actions={"send_team_message": {"approval": "admin"}})
    model.will_call("send_team_message", channel="team", message="hello")
    await dana.says("@Grok greet #team")

    text = (await home(admin)).text
    assert f"Asked by <@{dana.id}>. Waiting for " in text
    assert f"<@{dana.id}>  $0.001" in text
    assert f"<#{office.general.id}>  $0.001" in text


async def test_spend_names_no_conversation_that_the_admin_cannot_open(
    slack, home, model, dana, lee, admin
):
    closed = slack.add_channel("closed", private=True, members=[dana.user])
    for person, place in ((dana, dana.dm), (lee, lee.dm), (dana, closed)):
        model.will_say("Hello.")
        await person.says("@Grok hello", place)

    for text in ((await home(admin)).text, (await admin.runs("/grok usage")).text):
        assert "Direct messages (2)  $0.002\nPrivate channels  $0.001" in text
        assert "<#" not in text


@pytest.mark.sqlite
async def test_an_admins_controls_rewrite_the_manifest_while_they_are_an_admin(
    office, slack, home, admin
):
    async def use(*arguments):
        await slack.use_home(admin.user, *arguments)
        await office.settled()
        return json.loads(office.manifest_path.read_text())

    page = await home(admin)
    switch_off = control(page, "off web_search")
    await use(switch_off)
    assert (await use(switch_off))["tools"]["web_search"]["enabled"] is False
    assert "`web_search` (off)" in slack.homes[admin.id].text

    saved = await use(control(page, "admin create_report"), "admin create_report")
    assert saved["actions"]["create_report"]["approval"] == "admin"

    admin.user.admin = False
    assert await use(control(page, "off create_report")) == saved
    assert "Only an admin" in slack.homes[admin.id].text


async def test_an_action_that_always_asks_offers_no_way_to_waive_its_card(home, admin):
    menus = (each.get("options", ()) for each in (await home(admin)).controls)
    choices = {option["value"] for options in menus for option in options}
    assert {"none create_report", "admin create_schedule"} <= choices
    assert "none create_schedule" not in choices


async def test_many_actions_do_not_push_spend_off_an_admins_tab(office, home, admin):
    for number in range(60):

        def numbered() -> None:
            """Do nothing."""

        numbered.__name__ = f"action_{number}"
        office.bot.services.actions.supply(numbered.__name__, [action(numbered)])

    text = (await home(admin)).text
    assert "By channel" in text
    assert "more, use `/grok actions`" in text
