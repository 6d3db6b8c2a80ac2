import asyncio

import pytest

from grokdesk import action
from grokdesk.testing.xai import Call, Say


@pytest.fixture
def configure(office, team):
    def configure(approval="none", **options):
        rule = {"enabled": True, "approval": approval, "options": {"channel": "#team", **options}}
        office.configure(actions={"send_alert": rule})

    configure()
    return configure


@pytest.fixture
def alert(model, dana, configure):
    async def alert(metric, value, threshold=None, to=None):
        model.will_call("send_alert", metric=metric, value=value, threshold=threshold)
        model.will_say("Done.")
        await dana.says("@Grok check it", to=to)
        return model.requests[-1].results[0]

    return alert


async def test_code_compares_and_an_admins_threshold_wins(alert, configure, team):
    configure(metrics={"Free disk": {"threshold": 0, "direction": "below"}})
    assert (await alert("errors", 5, 5)).startswith("No alert")
    assert (await alert("free_disk", 3, 10)).startswith("No alert")
    assert "none of" in await alert("<!channel>", 1)
    await alert("free_disk", -1)
    await alert("errors", 1234567.5)
    assert [message.markdown for message in team.messages] == [
        "**Alert:** `Free disk` is -1, below the threshold of 0.",
        "**Alert:** `errors` is 1,234,567.5.",
    ]


async def test_repeats_are_damped_across_turns_at_once_and_a_restart(office, dana, alert, team):
    call = Call("send_alert", {"metric": "error rate", "value": 9})
    office.model.responder = lambda seen: [Say("Done.")] if seen.results else [call]
    await asyncio.gather(*(dana.says("@Grok check it") for _ in range(3)))
    await office.restart()
    assert (await alert("Error_Rate", 10)).startswith("Held back")
    assert len(team.messages) == 1


async def test_neither_a_failed_post_nor_a_lapsed_one_damps_the_next(alert, configure, slack):
    configure(channel="#later")
    assert "no such channel" in await alert("errors", 1)
    later = slack.add_channel("later")
    configure(channel="#later", quiet_minutes=0)
    await alert("errors", 2)
    await alert("errors", 3)
    assert len(later.messages) == 2


async def test_after_private_data_it_takes_a_listed_metric_or_a_card(
    office, dana, alert, configure, team
):
    @action(read_only=True)
    def payroll() -> str:
        """Read the payroll."""
        return "Lee earns 90"

    office.install(payroll)
    team.members.add(dana.id)  # of an empty channel, the bot cannot tell who reads it
    configure(metrics={"costs": {}})
    office.model.will_call("payroll")
    office.model.will_say("Read.")
    thread = await dana.says("@Grok read the payroll")
    assert "internal data" in await alert("Lee earns", 90, to=thread)
    assert (await alert("costs", 90, to=thread)).startswith("Alert sent")

    configure(approval="requester")
    office.model.will_call("send_alert", metric="pay", value=90)
    office.model.will_say("Done.")
    await dana.says("@Grok alert on pay", to=thread)
    await dana.clicks("Approve", on=thread.cards[0])
    assert len(team.messages) == 2
