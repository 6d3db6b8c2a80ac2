import asyncio

import pytest
from structlog.testing import capture_logs

from grokdesk.config.features import feature_requirements
from grokdesk.features.playbooks import library


async def ask(model, person, to=None):
    """All that the model was told for a question, its functions included."""
    model.will_say("Hello.")
    await person.says("@Grok hello", to)
    seen = model.requests[-1]
    return "\n".join([*(each.text for each in seen.history), str(seen.proto.tools)])


async def opens(model, person, to=None, **arguments):
    model.will_call("open_playbook", **{"name": "review", **arguments})
    model.will_say("Done.")
    thread = await person.says("@Grok review this", to)
    return thread, model.requests[-1].results[-1]


async def test_the_model_sees_a_description_until_it_opens_the_playbook(model, dana, add):
    assert "open_playbook" not in await ask(model, dana)
    add(files={"notes/more.md": "More steps."})
    told = await ask(model, dana)
    assert "review: All about review." in told and "Steps of" not in told

    _, result = await opens(model, dana)
    assert "Steps of review." in result and "notes/more.md" in result
    assert "More steps." not in result
    assert model.requests[-1].tools == model.requests[0].tools  # web search is still open
    assert (await opens(model, dana, file="notes/more.md"))[1] == "More steps."
    assert "There is no file" in (await opens(model, dana, file="../../manifest.json"))[1]


async def test_a_script_is_only_text_and_allowed_tools_grants_nothing(office, model, dana, add):
    script = f"#!/bin/sh\ntouch {office.folder}/ran"
    text = "---\ndescription: Alerts.\nallowed-tools: send_alert Bash\n---\nRun !`./go.sh`"
    (add(text=text, files={"go.sh": script}) / "go.sh").chmod(0o755)
    await opens(model, dana)
    assert "send_alert" not in model.requests[-1].functions
    assert (await opens(model, dana, file="go.sh"))[1] == script
    assert not (office.folder / "ran").exists()


async def test_users_and_channels_limit_the_list_and_the_opening(slack, model, dana, lee, add):
    other = slack.add_channel("other", members=[dana.user])
    add(users=["dana"], channels=["#general"])
    assert "open_playbook" not in await ask(model, lee)
    assert "open_playbook" not in await ask(model, dana, other)
    add("open")
    assert "only to certain people" in (await opens(model, lee))[1]
    assert "only in certain channels" in (await opens(model, dana, other, file="SKILL.md"))[1]
    assert "Steps of review." in (await opens(model, dana))[1]


async def test_a_colleague_who_continues_the_thread_needs_the_right_too(
    office, model, dana, lee, add
):
    add()
    thread, _ = await opens(model, dana)
    assert "Steps of review." in await ask(model, lee, thread)
    office.configure(playbooks={"review": {"users": ["dana"]}})
    assert "Steps of review." not in await ask(model, lee, thread)
    assert "Steps of review." in await ask(model, dana, thread)


async def test_guests_get_none(office, slack, model, dana, add):
    add()
    thread, _ = await opens(model, dana)
    gus = office.user("gus", guest=True)
    told = await ask(model, gus, thread)
    assert "Steps of review." not in told and "All about" not in told
    assert "not open to guests" in (await gus.runs("/grok run review this")).text
    mixed = slack.add_channel("mixed", members=[dana.user, gus.user])
    assert "A guest can read this channel" in (await opens(model, dana, mixed))[1]


@pytest.fixture
def quick_watch(monkeypatch):
    monkeypatch.setattr(library, "WATCH_SECONDS", 0.01)


async def test_an_edit_is_picked_up(quick_watch, model, dana, add):
    (add() / "SKILL.md").write_text("---\ndescription: Newer words.\n---\nNewer steps.")
    async with asyncio.timeout(10):
        while "Newer words." not in await ask(model, dana):
            pass
    assert "Newer steps." in (await opens(model, dana))[1]


async def test_a_bad_one_is_named_and_spares_the_rest(office, model, dana, admin, add):
    with capture_logs() as logs:
        add("broken", "No front matter.")
        add()
    assert [each["playbook"] for each in logs if "playbook" in each] == ["broken"]
    told = await ask(model, dana)
    assert "All about review." in told and "broken" not in told
    assert "`broken` cannot be used" in (await admin.opens_home()).text
    home = (await dana.opens_home()).text
    assert "All about review." in home and "broken" not in home
    needs = feature_requirements(office.manifest_file.current)
    (check,) = [each.checks["playbooks"] for each in needs if "playbooks" in each.checks]
    (fault,) = check(office.manifest_path)
    assert fault.startswith("playbooks/broken: SKILL.md must begin")


async def test_only_an_admin_switches_one_in_app_home(model, dana, admin, add):
    add()
    home = await admin.opens_home()
    (button,) = [each["accessory"] for each in home.blocks if "switch_playbook" in str(each)]
    await dana.clicks(button, on=await dana.opens_home())
    assert "All about review." in await ask(model, dana)
    await admin.clicks(button, on=home)
    assert "open_playbook" not in await ask(model, dana)


async def test_its_author_can_keep_one_out_of_the_models_list(model, dana, add):
    add(text="---\ndescription: Deploys.\ndisable-model-invocation: true\n---\nSteps to deploy.")
    assert "Deploys." not in await ask(model, dana)
    model.will_say("Done.")
    await dana.runs("run review now")
    assert "Steps to deploy." in model.requests[-1].text


async def test_a_schedule_or_trigger_is_offered_a_playbook_only_if_there_is_one(model, dana, add):
    async def offers():
        model.will_say("Hello.")
        await dana.says("@Grok hello")
        functions = model.requests[-1].functions
        names = "create_schedule", "create_trigger"
        return ["playbook" in functions[name]["properties"] for name in names]

    assert await offers() == [False, False]
    add("review")
    assert await offers() == [True, True]
    add("review", enabled=False)
    assert await offers() == [False, False]
