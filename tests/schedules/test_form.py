import json
import random

import pytest

from grokdesk.features.schedules.form import DAYS, from_form, to_form
from grokdesk.testing import FormRefused


async def card_for(model, dana, **when):
    model.will_call("create_schedule", task="Tell the news", **when)
    (card,) = (await dana.says("@Grok schedule the news")).cards
    return card


async def test_days_and_a_time_are_picked_with_no_cron_line(model, dana):
    card = await card_for(model, dana, cron="0 9 * * MON-FRI")
    await dana.clicks("Edit", on=card)
    assert "cron" not in dana.form.text.lower()
    assert "MON-FRI" not in str(dana.form.blocks)
    with pytest.raises(FormRefused):
        await dana.submits(days=[])
    await dana.submits(days=["Sunday"], time="16:05")
    assert card.text.startswith("Every Sunday at 16:05 (UTC), ")


@pytest.mark.parametrize("cron", ["0 9 1 * *", "0 9,17 * * *", "0 9 * * 5L", "0 9 * * 1#2"])
async def test_another_rhythm_survives_an_edit_of_the_task(model, dana, cron):
    card = await card_for(model, dana, cron=cron)
    before = card.text.splitlines()[0]
    await dana.edits(card, task="Tell the weather")
    assert card.text.splitlines()[0] == before.replace("news", "weather")


async def test_a_single_run_is_moved_with_a_picker(model, dana):
    card = await card_for(model, dana, at="2100-06-28T15:00")
    await dana.clicks("Edit", on=card)
    assert "datetimepicker" in str(dana.form.blocks)
    await dana.submits(task="Tell the weather")
    assert card.text.startswith("On Monday 28 June 2100 at 15:00 (UTC), ")


def test_a_form_opens_with_the_days_and_time_that_it_saved():
    chance = random.Random(1)
    parameters = {"properties": {"task": {}, "channel": {}, "watch": {}}}
    for _ in range(200):
        days = sorted(chance.sample(DAYS, chance.randint(1, 7)), key=DAYS.index)
        time = f"{chance.randrange(24):02}:{chance.randrange(60):02}"
        values = {"task": "News", "days": days, "time": time}
        saved = from_form(values, {"task": "News", "cron": "0 9 * * 0"})
        assert to_form(parameters, saved)[1] == values


async def test_a_card_from_before_playbooks_is_still_as_it_was_shown(office):
    stored = {"task": "News", "channel": None, "cron": "0 9 * * *", "at": None, "watch": False}
    assert office.bot.services.actions["create_schedule"].validate(json.dumps(stored)) == stored
