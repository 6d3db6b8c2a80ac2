"""Changing the manifest under a running bot, in an editor or with `/grok`."""

import asyncio
import json

import pytest

POST = {"channel": "#team", "message": "Hello, team."}


async def offered(model, person):
    model.will_say("Hello.")
    await person.says("@Grok hi")
    return {*model.requests[-1].functions, *model.requests[-1].tools}


@pytest.mark.needs("server_tools")
async def test_a_saved_edit_applies_without_a_restart(office, model, dana):
    assert {"create_report", "web_search"} <= await offered(model, dana)
    noticed = asyncio.Event()
    office.manifest_file.on_change.append(lambda *_: noticed.set())

    manifest = json.loads(office.manifest_path.read_text())
    manifest["tools"]["web_search"]["enabled"] = False
    del manifest["actions"]["create_report"]
    office.manifest_path.write_text(json.dumps(manifest))
    await asyncio.wait_for(noticed.wait(), 10)

    assert not {"create_report", "web_search"} & await offered(model, dana)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ('{"actions": {"create_report": {"enabled": "maybe"}}}', "actions.create_report.enabled"),
        ('{"actions": ', "line 1"),
    ],
)
async def test_a_bad_edit_changes_nothing_and_only_admins_are_told_why(
    office, model, dana, admin, edit, cause
):
    office.manifest_path.write_text(edit)

    assert cause in (await admin.runs("/grok disable create_report")).text
    assert office.manifest_path.read_text() == edit
    assert "create_report" in await offered(model, dana)
    assert cause in (await admin.runs("/grok actions")).text
    assert cause not in (await dana.runs("/grok actions")).text


@pytest.mark.parametrize(
    ("section", "name"), [("actions", "create_report"), ("tools", "web_search")]
)
@pytest.mark.needs("server_tools")
@pytest.mark.sqlite
async def test_an_admins_switch_changes_one_key_and_outlives_a_restart(
    office, model, dana, admin, section, name
):
    expected = json.loads(office.manifest_path.read_text())
    expected[section][name]["enabled"] = False

    assert "is now off" in (await admin.runs(f"/grok disable {name}")).text
    assert json.loads(office.manifest_path.read_text()) == expected
    await office.restart()
    assert name not in await offered(model, dana)
    assert f"`{name}` (off)" in (await admin.runs("/grok actions")).text

    assert "is now on" in (await admin.runs(f"/grok Enable `{name.upper()}`")).text
    assert name in await offered(model, dana)


async def test_only_a_present_admin_may_switch(office, dana, admin):
    await admin.runs("/grok actions")
    await admin.runs("/grok enable create_report")
    before = office.manifest_path.read_bytes()
    admin.user.admin = False
    for person in dana, admin:
        assert "Only an admin" in (await person.runs("/grok disable create_report")).text
    assert office.manifest_path.read_bytes() == before

    office.configure(admins=[dana.id])
    assert "is now off" in (await dana.runs("/grok disable create_report")).text


async def test_an_unknown_name_is_answered_with_the_known_ones(office, admin):
    before = office.manifest_path.read_bytes()
    assert "create_report" in (await admin.runs("/grok enable create_reprot")).text
    assert office.manifest_path.read_bytes() == before


async def test_the_list_says_what_is_on_and_who_is_asked(office, dana, admin):
    assert "or a colleague (asks you first)" in (await dana.runs("/grok actions")).text
    text = (await admin.runs("/grok actions")).text
    assert "`send_team_message` (on, asks the requester)" in text
    assert "`create_report` (on, runs without asking)" in text
    guest = office.user("gus", guest=True)
    assert "report" not in (await guest.runs("/grok actions")).text


async def test_a_switched_off_action_does_not_run_when_the_model_calls_it_anyway(
    model, dana, admin
):
    await admin.runs("/grok disable create_report")
    model.will_call("create_report", title="Plan", content="Steps.", tags=[])
    model.will_say("I cannot.")
    thread = await dana.says("@Grok make a report")

    assert "error" in json.loads(model.requests[1].results[0])
    assert (thread.files, thread.cards, thread.answers) == ([], [], ["I cannot."])


async def test_an_action_switched_off_while_its_card_is_up_does_not_run(model, dana, admin, team):
    model.will_call("send_team_message", **POST)
    model.will_say("It was switched off.")
    (card,) = (await dana.says("@Grok greet #team")).cards

    await admin.runs("/grok disable send_team_message")
    await dana.clicks("Approve", on=card)

    assert (team.messages, card.buttons) == ([], [])
    assert "error" in json.loads(model.requests[1].results[0])


async def test_a_tool_that_lacks_its_settings_cannot_be_switched_on(office, admin):
    before = office.manifest_path.read_bytes()
    reply = await admin.runs("/grok enable collections_search")
    assert "tools.collections_search" in reply.text
    assert office.manifest_path.read_bytes() == before
