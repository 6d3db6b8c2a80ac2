"""`/grok triggers` and App Home."""

import pytest
from grpc import StatusCode

from grokdesk.privacy.audit import Audit
from grokdesk.testing.xai import Fail
from tests.triggers.test_asking import approve, propose


def declare(office, owner, channel, name="triage"):
    on = {"message": {"channel": channel, "matches": "(?i)FIRING|down"}}
    office.configure(
        triggers={name: {"enabled": True, "owner": owner.id, "task": "Look.", "on": on}}
    )


async def test_owners_and_admins_pause_resume_and_delete(office, model, dana, lee, admin):
    await approve(model, dana, await propose(model, dana, task="Tell <!here> why"))
    assert "No triggers" in (await lee.runs("triggers")).text
    await dana.clicks("Pause", on=await dana.runs("triggers"))
    assert not (await lee.says("It is down")).replies
    home = await admin.opens_home()
    assert "Stopped by its owner" in home.text and "<!here>" not in str(home.blocks).replace(
        "“Tell <!here> why”", ""
    )
    await admin.clicks("Resume", on=home)
    model.will_say("The disk.")
    assert (await lee.says("It is down again")).replies
    await admin.clicks("Delete", on=await admin.opens_home())
    assert "deleted your trigger" in dana.dm.messages[-1].text
    assert not (await lee.says("And so is this")).replies
    log = [entry async for entry in Audit(office.bot.services.db).entries({"kind": "trigger"})]
    assert [entry.action for entry in log] == ["create", "pause", "resume", "delete"]


async def test_one_from_the_manifest_is_paused_here_and_deleted_there(office, dana):
    declare(office, dana, "#general")
    listed = await dana.runs("triggers")
    assert listed.buttons == ["Pause"] and "an admin deletes it there" in listed.text
    assert "Look." in listed.text and "something with “FIRING” or “down”" in listed.text
    await dana.clicks("Pause", on=listed)
    await office.restart()
    assert (await dana.runs("triggers")).buttons == ["Resume"]


async def test_a_private_channels_trigger_is_for_its_members(office, slack, model, dana, admin):
    secret = slack.add_channel("secret", private=True, members=[dana.user, admin.user])
    declare(office, dana, "#secret")
    await approve(model, dana, await propose(model, dana, secret, task="Count the zebras"))
    before = await admin.runs("triggers")
    assert "triage" in before.text and "zebras" in before.text

    await slack.leave(admin.user, secret)
    await admin.clicks("Delete", on=before)
    assert "no longer exists" in admin.whispers[-1].text
    for shown in await admin.runs("triggers"), await admin.opens_home():
        assert "No triggers" in shown.text and "zebras" not in shown.text

    await dana.clicks("Pause", on=await dana.runs("triggers"))
    await slack.leave(dana.user, secret)
    own = await dana.runs("triggers")
    assert "Delete" in own.buttons and secret.id not in str(own.blocks)
    await dana.clicks("Resume", on=own)
    assert "Resume" in (await dana.runs("triggers")).buttons


async def test_a_long_list_has_pages(office, dana):
    for number in range(12):
        declare(office, dana, "#general", f"t{number}")
    assert "and 2 more" in (await dana.runs("triggers")).text
    assert len((await dana.runs("triggers 9")).buttons) == 2
    assert "and 7 more: `/grok triggers`" in (await dana.opens_home()).text


async def test_it_pauses_when_its_owner_loses_the_right(office, model, dana, lee):
    await approve(model, dana, await propose(model, dana))
    office.enable("create_trigger", users=[lee.id])
    assert not (await lee.says("It is down")).replies
    assert "I paused your trigger" in dana.dm.messages[-1].text
    await dana.clicks("Resume", on=await dana.runs("triggers"))
    assert "not open to this person" in dana.whispers[-1].text
    assert "Resume" in dana.whispers[-1].buttons


async def test_it_pauses_when_it_keeps_failing(model, dana, lee):
    await approve(model, dana, await propose(model, dana))
    model.responder = lambda _: [Fail(StatusCode.PERMISSION_DENIED)]
    for what in "api", "database", "website":
        await lee.says(f"The {what} is down")
    assert "I paused your trigger" in dana.dm.messages[-1].text
    assert (await dana.runs("triggers")).text.count("did not finish") == 3


@pytest.fixture
def playbook(office):
    path = office.folder / "playbooks" / "review" / "SKILL.md"
    path.parent.mkdir(parents=True)
    path.write_text("---\nname: review\ndescription: Review it.\n---\nCount the giraffes.")
    office.configure(playbooks={"review": {"enabled": True}})
    return path


@pytest.mark.parametrize("kind", ["schedule", "trigger"])
async def test_it_follows_a_playbook_and_pauses_without_it(
    office, model, dana, lee, playbook, kind
):
    async def set_off(what):
        if kind == "trigger":
            await dana.says(f"The {what} is down")
        else:
            await office.travel_to(office.now() // 3600 * 3600 + 3601)

    await office.travel_to(office.now() // 3600 * 3600 + 3601)  # far from the next hour
    when = {"cron": "0 * * * *"} if kind == "schedule" else {}
    model.will_call(f"create_{kind}", task="Look", playbook="review", **when)
    thread = await dana.says("@Grok set it up")
    assert "following the playbook “review”" in thread.cards[0].text
    await dana.edits(thread.cards[0], task="Look again")
    await approve(model, dana, thread)
    model.will_say("Three.")
    await set_off("api")
    assert "Count the giraffes." in model.requests[-1].text

    office.configure(playbooks={"review": {"users": [lee.id]}})
    await set_off("website")
    told = dana.dm.messages[-1].text
    assert f"I paused your {kind}" in told and "playbook" in told
    await dana.clicks("Resume", on=await dana.runs(f"{kind}s"))
    assert "Resume" in dana.whispers[-1].buttons
