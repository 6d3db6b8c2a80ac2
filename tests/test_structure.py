"""A feature is one folder, and a mention's path is short."""

import re
import sys
from pathlib import Path

import pytest

import grokdesk
from grokdesk.app import FEATURES
from grokdesk.testing.xai import Call, Say

SOURCE = Path(grokdesk.__file__).parent


def test_every_feature_folder_is_listed():
    folders = {path.parent.name for path in SOURCE.glob("features/*/feature.py")}
    assert set(FEATURES) == folders


@pytest.mark.parametrize("left_out", [*([each] for each in FEATURES), FEATURES], ids="+".join)
async def test_the_bot_works_without_a_feature(office, slack, model, dana, team, left_out):
    office.features = [each for each in FEATURES if each not in left_out]
    await office.restart()
    model.will(
        Call("create_report", {"title": "Notes", "content": "Hello."}),
        Call("send_team_message", {"channel": "#team", "message": "Hello."}),
    )
    model.will_say("Sent.")
    thread = await dana.says("@Grok write it up, and tell the team")
    await dana.clicks("Approve", on=thread.cards[0])
    assert (thread.answers, len(thread.files), len(team.messages)) == (["Sent."], 1, 1)

    await slack.open_home(dana.user)
    assert "forget" in (await dana.runs("/grok help")).text
    assert "Waiting for approval" in str(slack.homes[dana.id])
    await dana.clicks("Erase", on=await dana.runs("/grok forget me"))
    assert "Erased" in dana.whispers[-1].text


@pytest.mark.parametrize(
    ("folders", "pattern", "limit"),
    [
        ({"schedules", "unattended"}, r"(?<!re)schedul", 4),
        ({"table_jobs"}, r"table.job|enrich", 5),
        # In unattended/ and its users, a job is a schedule or a trigger.
        (
            {"table_jobs", "unattended", "schedules", "triggers"},
            r"table.job|enrich|(?<!--)\bjobs?\b",
            5,
        ),
    ],
)
def test_few_files_outside_a_feature_name_it(folders, pattern, limit):
    # The queue on PostgreSQL has "jobs" and "scheduled" columns of its own, from its library.
    own = {*folders, "demo", "testing", "replicas"}
    naming = [
        path
        for path in SOURCE.rglob("*.py")
        if own.isdisjoint(path.relative_to(SOURCE).parts)
        and re.search(pattern, path.read_text(encoding="utf-8"), re.IGNORECASE)
    ]
    assert len(naming) <= limit, naming


@pytest.mark.sqlite
async def test_a_mention_runs_code_in_few_files(office, model, dana, lee, admin):
    model.responder = lambda _: [Say("Noted.")]
    await dana.says("@Grok hello")
    files, db = set(), office.bot.services.db

    def note(frame, *_):
        files.add(frame.f_code.co_filename)

    await db.run(lambda: sys.setprofile(note))
    paths = []
    for person in (lee, admin, office.user("omar")):
        files.clear()
        sys.setprofile(note)
        try:
            await person.says("@Grok hello")
        finally:
            sys.setprofile(None)
        paths.append({name for name in files if name.startswith(str(SOURCE))})
    # Background tasks wake during some of the mentions, and are on no mention's path.
    ours = {name for name in set.intersection(*paths) if "testing" not in name}
    ours.discard(str(SOURCE / "config/file.py"))  # it polls the manifest twice a second
    # These two brief the model, so every mention asks them. Any other feature counts as the core.
    briefing = {name for name in ours if re.search(r"features.(knowledge|notes)\b", name)}
    assert len(briefing) <= 6, sorted(briefing)
    assert 0 < len(ours - briefing) <= 47, sorted(ours - briefing)
