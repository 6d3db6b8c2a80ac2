import json

from grokdesk.setup.folder import PLAYBOOKS, create_files
from grokdesk.testing.colleague import Thread


async def test_run_answers_in_private_with_the_playbook(office, model, dana, add):
    add()
    for text in ("run review last night", "Run `Review` what went wrong?", "run review"):
        model.will_say("Reviewed.")
        await dana.runs(text)
        assert "Steps of review." in model.requests[-1].text and text in model.requests[-1].text
        assert dana.dm.messages[-1].markdown == "Reviewed."
    assert not office.general.messages


async def test_run_lists_and_explains(model, dana, add):
    assert "No playbook is open to you" in (await dana.runs("run")).text
    add("incident-review")
    add("payroll", users=["lee"])
    add("triage", channels=["#general"])
    add("old", enabled=False)
    add("broken", "---\nname: broken\n---\nSteps.")
    listed = (await dana.runs("run")).text
    assert listed.count("•") == 1 and "All about incident-review." in listed
    for text in ("run incident-reveiw now", "run incident review now", "run no-such it", "run x"):
        reply = (await dana.runs(text)).text
        assert "There is no playbook called" in reply and "`incident-review`" in reply
    for name, why in {
        "payroll": "only to certain people",
        "triage": "mention me",
        "old": "switched off",
        "broken": "description",
    }.items():
        assert why in (await dana.runs(f"run {name} what happened?")).text
    assert not model.requests


async def test_a_question_that_begins_with_run_is_answered(model, dana, add):
    add()
    for text in ("run me through our pricing", "run end-to-end tests daily or weekly?"):
        model.will_say("Gladly.")
        await dana.runs(text)
        assert text in model.requests[-1].text and "Steps of" not in model.requests[-1].text


async def test_what_was_run_follows_its_rule_afterwards(office, model, dana, add):
    add(users=["dana"])
    model.will_say("Reviewed.")
    await dana.runs("run review this")
    answer = dana.dm.messages[-1]
    await dana.clicks("Share in #general", on=answer)
    assert "not open to everyone" in dana.whispers[-1].text and not office.general.messages

    office.configure(playbooks={"review": {"users": []}})
    model.will_say("Hello.")
    await dana.says("and now?", Thread(dana.dm, dana.dm.messages[0].ts))
    told = "\n".join(each.text for each in model.requests[-1].history)
    assert "Reviewed." in told and "Steps of review." not in told


async def test_init_writes_the_shipped_ones_and_they_run(office, model, dana, tmp_path):
    made = tmp_path / "made"
    list(create_files(made))
    (made / "playbooks").rename(office.folder / "playbooks")
    office.configure(playbooks=json.loads((made / "manifest.json").read_text())["playbooks"])
    assert (await dana.runs("run")).text.count("•") == len(PLAYBOOKS) == 3
    model.will_call("open_playbook", name="incident-review", file="template.md")
    model.will_say("Reviewed.")
    await dana.runs("run incident-review Tuesday's outage")
    assert "## Timeline" in model.requests[-1].results[-1]
