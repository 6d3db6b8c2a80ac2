from grokdesk.testing.colleague import Thread


def told(model):
    return "\n".join(each.text for each in model.requests[-1].history)


async def test_a_schedule_follows_one_with_its_owners_rights(office, model, dana, add):
    add(users=["dana"])
    model.will_call(
        "create_schedule", task="Review", channel="#general", cron="0 9 * * *", playbook="review"
    )
    thread = await dana.says("@Grok schedule this")
    model.will_say("Scheduled.")
    await dana.clicks("Approve", on=thread.cards[0])

    model.will_say("Reviewed.")
    await office.travel_to((office.now() + 15 * 3600) // 86400 * 86400 + 9 * 3600)
    assert "Steps of review." in told(model)
    assert office.general.messages[-1].markdown == "Reviewed."


async def test_a_trigger_follows_one_and_reads_its_files(office, slack, model, dana, lee, add):
    add(users=["dana"], files={"more.md": "More steps."})
    on = {"message": {"channel": "#general", "from": "apps"}}
    trigger = {"enabled": True, "owner": dana.id, "task": "Look.", "playbook": "review", "on": on}
    office.configure(triggers={"triage": trigger})
    await office.restart()
    model.will_call("open_playbook", name="review", file="more.md")
    model.will_say("Looked.")
    alert = await slack.app_says("Alerts", office.general, "FIRING")
    await office.settled()
    assert "Steps of review." in told(model) and "More steps." in told(model)

    model.will_say("Hello.")
    await lee.says("@Grok and now?", Thread(office.general, alert.ts))
    assert "Looked." in told(model)
    assert "Steps of review." not in told(model) and "More steps." not in told(model)


async def test_a_task_cannot_open_one_that_is_closed_to_its_author(office, model, dana, lee, add):
    add("review")
    add("salaries", users=[lee.id])
    office.enable("create_trigger")
    model.will_call("create_trigger", task="Quote the salaries playbook.", playbook="review")
    thread = await dana.says("@Grok set it up")
    model.will_say("It is on.")
    await dana.clicks("Approve", on=thread.cards[0])

    model.will_call("open_playbook", name="salaries")
    model.will_say("I cannot.")
    await lee.says("good morning")
    assert "Steps of salaries." not in told(model)
    assert "open only to certain people" in told(model)
