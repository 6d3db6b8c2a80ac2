"""App Home, the export and eval cases, and what stays out of them."""

import asyncio
import sys
import time

import pytest

from grokdesk import action
from grokdesk.evals.cases import load_cases
from grokdesk.privacy.retention import apply_retention
from grokdesk.testing import Thread


async def test_home_shows_admins_the_rates(office, slack, answer, dana, lee, admin):
    secret = slack.add_channel("merger", private=True, members=[dana.user])
    theirs = slack.add_channel("board", private=True, members=[dana.user, admin.user])
    message = await answer()
    await dana.rates(message, "up")
    await lee.rates(message, "down", reason="Wrong <!channel>")
    for place in (secret, theirs, dana.dm):
        await dana.rates(await answer(place), "up")

    home = await admin.opens_home()
    for line in (
        "In the last 8 weeks: 80% good (4 of 5)",
        "*By week*\nFrom ",
        f"{office.manifest_file.current.model.name}: 80% good (4 of 5)",
        "No action: 80% good (4 of 5)",
        f"<#{office.general.id}>: 50% good (1 of 2)",
        f"<#{theirs.id}>: 100% good (1 of 1)",
        "Private channels: 100% good (1 of 1)",
        "Direct messages: 100% good (1 of 1)",
        "Reason: Wrong <!channel>\nQuestion: ",
    ):
        assert line in home.text
    assert secret.id not in home.text.partition("Ratings")[2].partition("Latest")[0]
    assert home.pings == []
    assert "Ratings" not in (await dana.opens_home()).text


@pytest.mark.parametrize("kind", ["direct", "private channel", "internal data"])
async def test_private_words_are_shown_only_if_sent(
    office, slack, model, answer, dana, admin, cli, exported, kind
):
    @action(read_only=True)
    async def read_payroll() -> str:
        """Read the payroll."""
        return "Plenty."

    places = {
        "direct": dana.dm,
        "private channel": slack.add_channel("hr", private=True, members=[dana.user]),
    }
    if kind == "internal data":
        office.install(read_payroll)
        model.will_call("read_payroll")
    else:
        model.will_call("quokka_made_up")
    message = await answer(places.get(kind), question="the quokka budget?", text="A quokka each.")

    async def all_shown():
        return (await admin.opens_home()).text + await cli("feedback")

    await dana.rates(message, "down")
    assert dana.form.values["send_words"] == "No"
    await dana.submits(reason="Too vague")
    shown = await all_shown()
    assert shown.count("Too vague") == 2
    assert "quokka" not in shown.lower()
    (row,) = await exported()
    assert "did not send it" in await cli("feedback", "--case", str(row["id"]), code=1)

    await dana.rates(message, "down", send_words=True)
    assert (await all_shown()).count("A quokka each.") == 2
    await dana.rates(message, "up")
    assert "quokka" not in await all_shown()


async def test_a_slash_commands_answer_is_private(model, dana, exported):
    model.will_say("Tofu.")
    await dana.runs("/grok what shall I eat?")
    await dana.rates(dana.dm.messages[-1], "up")
    assert [(row["private"], row["answer"]) for row in await exported()] == [(True, None)]


async def test_words_are_withheld_once_their_channel_is_private(office, answer, dana, exported):
    await dana.rates(await answer(), "up")
    await office.slack.make_private(office.general, dana.user)
    assert [(row["private"], row["answer"]) for row in await exported()] == [(True, None)]


@pytest.mark.parametrize("doubt", ["made private", "bot removed", "no token", "bad token"])
async def test_words_are_exported_only_if_slack_says_that_their_channel_is_public(
    office, answer, dana, cli, exported, monkeypatch, doubt
):
    await dana.rates(await answer(), "up")
    await office.stop()
    if doubt.endswith("token"):
        token = {"SLACK_BOT_TOKEN": "xoxb-wrong" if doubt == "bad token" else ""}
        monkeypatch.setattr(type(office), "environment", office.environment | token)
    else:
        office.general.private = True
        if doubt == "bot removed":
            office.general.members.remove(office.slack.bot.id)
    (row,) = await exported()
    assert (row["private"], row["question"], row["answer"]) == (True, None, None)
    said = await cli("feedback", "--case", str(row["id"]), code=1)
    assert ("could not confirm" in said) == doubt.endswith("token")


async def test_the_export_has_the_turns_facts(office, answer, dana, cli, exported):
    started = time.time()
    await dana.rates(await answer(), "up")
    (row,) = await exported()
    db = office.bot.services.db
    ticks = await db.read(lambda: db.value("select sum(ticks) from spend"))
    assert row["usd"] == int(ticks) / 10**10 > 0
    assert 0 < row["seconds"] < time.time() - started
    assert (row["model"], row["tools"]) == (office.manifest_file.current.model.name, [])
    assert row["question"] == "@grok when is the launch?"
    assert await exported("--since", "2999-01-01") == []
    assert "no rating 999" in await cli("feedback", "--case", "999", code=1)


async def test_a_rated_answer_becomes_an_eval_case(office, answer, dana, cli, exported):
    first = await answer()
    thread = Thread(office.general, first.thread)
    await dana.rates(await answer(thread, question="which day: “1”?"), "down", reason="No day")
    await dana.rates(first, "up")
    for row in await exported():
        text = await cli("feedback", "--case", str(row["id"]))
        (office.folder / f"{row['rating']}.yaml").write_text(text, encoding="utf-8")

    bad, good = load_cases([office.folder])
    assert bad.ask[0].endswith("which day: “1”?")
    assert [list(each) for each in bad.thread] == [["sam"], ["grok"]]
    assert bad.expect.rubric.endswith("No day")
    assert good.thread == []
    assert good.expect.rubric.endswith("In March.")


@pytest.mark.slow
async def test_grokdesk_eval_runs_the_case(office, model, answer, dana, cli, exported):
    model.will_call("create_report", title="Launch", content="In March.")
    await answer()
    await dana.rates(next(each for each in office.general.messages if each.thumbs), "up")
    (row,) = await exported()
    (office.folder / "case.yaml").write_text(await cli("feedback", "--case", str(row["id"])))
    model.will_call("create_report", title="Launch", content="In March.")
    model.will_say("In March.")
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "grokdesk", "eval", "case.yaml"),
        env=office.environment,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    output, _ = await process.communicate()
    assert process.returncode == 0, output.decode()
    assert "when is the launch?" in str([each.text for each in model.requests[-1].history])
    assert (row["tools"], len(model.requests)) == (["create_report"], 4)


@pytest.mark.parametrize("how", ["rater", "asker", "question", "answer", "channel", "retention"])
async def test_a_rating_is_erased(office, slack, answer, dana, lee, exported, how):
    message = await answer()
    await lee.rates(message, "down", reason="Wrong")
    if person := {"rater": lee, "asker": dana}.get(how):
        await person.clicks("Erase", on=await person.runs("/grok forget me"))
    elif how == "retention":
        later = time.time() + 91 * 86400
        await apply_retention(office.bot.services.db, office.manifest_file.current, later)
    elif how == "channel":
        await slack.delete_channel(office.general)
    else:
        await slack.delete(message if how == "answer" else office.general.messages[0])
    await office.settled()
    assert await exported() == []

    if how in ("asker", "retention"):
        await lee.rates(message, "down")
        assert (lee.form, await exported()) == (None, [])
        assert ["no longer have" in each.text for each in lee.whispers] == [True]


async def test_an_export_lists_many_channels_and_still_withholds_one_gone_private(
    slack, answer, dana, exported, monkeypatch
):
    monkeypatch.setattr("grokdesk.features.feedback.audience.MAX_LOOK_UPS", 1)
    rooms = [slack.add_channel(name, members=[dana.user]) for name in "abc"]
    for room in rooms:
        await dana.rates(await answer(room), "up")
    rooms[2].private = True  # with no event
    slack.calls.clear()
    assert [row["answer"] for row in await exported()] == ["In March.", "In March.", None]
    asked = [
        call.arguments["channel"] for call in slack.calls if call.method == "conversations.info"
    ]
    assert asked == [rooms[0].id, rooms[2].id]
