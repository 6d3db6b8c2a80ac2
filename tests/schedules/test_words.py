import random
import re

import pytest

from grokdesk.features.schedules.times import check_cron, cron_in_words, zone_in_words


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 9 * * 1-5", "Every weekday at 9:00"),
        ("5 0 * * *", "Every day at 0:05"),
        ("0 9,17 * * 1,3", "Every Monday and Wednesday at 9:00 and 17:00"),
        ("0 9 * * 1-4", "Every Monday through Thursday at 9:00"),
        ("0 9 L * *", "At 9:00 on the last day of every month"),
        ("0 9 * * 1#2", "At 9:00 on the second Monday of the month"),
        ("0 9 25 12 *", "At 9:00 on December 25"),
        ("0 9 1 * 1", "At 9:00 on the first day of month and on Monday"),
        ("0 * * * *", "At the start of every hour"),
    ],
)
def test_a_cron_line_in_words(cron, words):
    assert cron_in_words(cron, "Europe/Paris") == f"{words} (Paris time)"


def test_any_cron_line_has_words_and_only_a_weekly_one_is_called_weekly():
    choose = random.Random(1).choice
    fields = [
        ["0", "30", "*/20", "5,35", "10-40/15"],
        ["*", "9", "9-17", "*/5", "0,12", "3/4"],
        ["*", "*", "1", "L", "LW", "*/2", "1-7", "1,15"],
        ["*", "*", "jan", "*/3", "6-8"],
        ["*", "1-5", "SUN", "7", "5L", "2#1", "*/2", "1-5,0"],
    ]
    for _ in range(500):
        check_cron(cron := " ".join(map(choose, fields)))
        words = cron_in_words(cron, "UTC")
        assert not re.search(r"[*/#]|None", words), cron
        if re.match(r"Every (day|weekday|[A-Z])", words):
            assert cron.split()[2:4] == ["*", "*"], cron


@pytest.mark.parametrize(
    ("zone", "words"),
    [("America/New_York", "New York time"), ("UTC", "UTC"), ("Etc/GMT+5", "UTC-0500")],
)
def test_a_zone_in_words(zone, words):
    assert zone_in_words(zone) == words


async def test_a_one_off_with_a_long_task_is_one_sentence(propose):
    task = "Find the invoice. Then remind me."
    thread = await propose(task=task, channel=None, cron=None, at="2040-01-06T15:00")
    sentence, *rest = thread.cards[0].text.splitlines()
    assert sentence == (
        "On Friday 6 January 2040 at 15:00 (UTC), do this task? "
        "The answer goes to your direct messages."
    )
    assert task in rest


async def test_the_list_says_when_in_words(dana, schedule):
    await schedule(cron="0 9 * * 1-5")
    listed = (await dana.runs("/grok schedules")).text
    assert "Every weekday at 9:00 (UTC)" in listed
    assert "Next run: <!date^2209107600^" in listed


async def test_a_post_names_its_task_and_the_time_of_its_run(model, at, brand, schedule):
    await schedule(task="Tell <!channel> the *news*")
    model.will_say("All is quiet.")
    await at(9)
    (post,) = brand.messages
    assert "|2 January 2040 at 09:00 UTC>" in post.text
    assert "“Tell <!channel> the *news*”" in post.text
    assert not post.pings
    assert "Monday 2040-01-02 09:00" in model.requests[-1].history[-1].text
