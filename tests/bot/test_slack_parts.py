"""What features add to `/grok` and App Home, and what is left without them."""

import sys
from types import SimpleNamespace

import pytest

from grokdesk.app import FEATURES
from grokdesk.feature import Feature, Parts
from grokdesk.records import Button
from grokdesk.slack import blocks
from grokdesk.slack.commands import Subcommand
from grokdesk.slack.home import header
from tests.stored import query


@pytest.fixture
def restart_with(office):
    async def restart(features):
        office.features = features
        await office.restart()

    return restart


def without(name):
    return [feature for feature in FEATURES if feature != name]


async def home_headers(office, person):
    await office.slack.open_home(person.user)
    await office.settled()
    page = office.slack.homes[person.id]
    return [block["text"]["text"] for block in page.blocks if block["type"] == "header"]


async def test_a_new_feature_adds_a_command_a_panel_and_a_button(
    office, restart_with, slack, dana, monkeypatch
):
    async def greet(command, name):
        return f"Hello, {name}."

    async def panel(viewer):
        return [header(f"For {viewer.person.id}"), *blocks.buttons([Button("Wave", "wave", "hi")])]

    async def wave(click):
        return f"You said {click.value}."

    def start(app):
        command = Subcommand("greet <name>", "Say hello", r"greet (\w+)", greet)
        return Parts(commands=[command], panels=[panel], buttons={"wave": app.home.control(wave)})

    module = SimpleNamespace(FEATURE=Feature(start=start))
    monkeypatch.setitem(sys.modules, "grokdesk.features.greetings.feature", module)
    await restart_with([*FEATURES, "greetings"])

    assert (await dana.runs("/grok greet Lee")).text.endswith("Hello, Lee.")
    assert "`/grok greet <name>`  Say hello" in (await dana.runs("/grok help")).text
    headers = [
        "Waiting for approval",
        "Schedules",
        "Triggers",
        "What I can do",
        f"For {dana.id}",
        "Spend",
    ]
    assert await home_headers(office, dana) == headers
    await slack.use_home(dana.user, slack.homes[dana.id].button("Wave"))
    await office.settled()
    assert "You said hi." in slack.homes[dana.id].text


async def test_home_and_help_work_without_the_admin_feature(office, restart_with, admin):
    await restart_with(without("admin"))

    assert await home_headers(office, admin) == [
        "Waiting for approval",
        "Schedules",
        "Triggers",
        "Spend",
    ]
    text = (await admin.runs("/grok help")).text
    assert "/grok usage" in text
    assert "/grok enable" not in text


async def test_a_report_is_uploaded_but_not_kept_without_the_reports_feature(
    office, restart_with, model, slack, dana
):
    await restart_with(without("reports"))
    model.will_call("create_report", title="Herons", content="Herons are up.")
    model.will_say("Done.")

    await dana.says("@Grok write it up")

    (file,) = slack.files.values()
    assert b"Herons are up." in file.content
    assert query(office.database, "select * from reports") == []


async def test_a_private_question_tells_the_model_where_it_was_typed(model, dana, team):
    model.will_say("Paris.")
    await dana.runs("/grok what is the capital of France?", to=team)
    assert "in a direct message with you, having typed it in #team" in model.requests[-1].text
