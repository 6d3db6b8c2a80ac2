"""Writes the files of a new bot's folder, and never overwrites one."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from grokdesk.config import manifest_schema, shipped_manifest
from grokdesk.config.environment import DOTENV, dotenv_line
from grokdesk.records import Json

PRIVATE = 0o600
SLACK_APP = "slack-app.json"
DOTENV_HEADER = "# NAME=value, one to a line. Keep this file out of version control.\n"
GITIGNORE = ".env\n*.db\n*.db-shm\n*.db-wal\n*.db.lock\n__pycache__/\n.pytest_cache/\n.venv/\n"
GITIGNORE += "eval-results/\n"
PYTEST_INI = "[pytest]\nasyncio_mode = auto\nasyncio_default_fixture_loop_scope = function\n"
PYTEST_HOMES = ("pyproject.toml", "setup.cfg", "tox.ini")  # pytest.ini would override these
PLAYBOOKS = ("account-brief", "decision-record", "incident-review")

EXAMPLE = '''\
from datetime import date

from grokdesk import Context, action


# It changes nothing and reads nothing private, so it runs without approval.
@action(read_only=True, private=False)
async def days_between(ctx: Context, start: date, end: date) -> str:
    """Count the days from one date to another. Use it for deadlines and countdowns.

    Args:
        start: The first date.
        end: The last date.
    """
    return f"{(end - start).days} days"
'''

EXAMPLE_TEST = '''\
"""The whole bot runs here, between stand-ins for Slack and xAI. The model is scripted."""

import pytest

from actions.days_between import days_between


@pytest.mark.asyncio
async def test_grok_is_told_the_number_of_days(office, model):
    office.install(days_between)
    model.will_call("days_between", start="2030-03-01", end="2030-03-15")
    model.will_say("Two weeks.")

    thread = await office.user("dana").says("@Grok how long from 1 to 15 March 2030?")

    assert model.requests[-1].results == ["14 days"]
    assert thread.answers == ["Two weeks."]
'''

EXAMPLE_CASES = """\
# `grokdesk eval` tries these on your model. No effect runs: nothing is posted or saved.
channels:
  launch:
    history:
      - priya: We have moved the launch to 14 March.

cases:
  - name: counts the days with its action
    ask: How many days are there from 1 March 2030 to 15 March 2030?
    results:
      days_between: 14 days
    expect:
      calls:
        - days_between: {start: 2030-03-01, end: 2030-03-15}
      says: "14"

  - name: finds what the team said, and cites it
    ask: When did we say that the launch is?
    expect:
      says: {matches: "14(th)? March|March 14"}
      cites: launch

  - name: posts where it is told
    ask: "Tell #launch that the demo is ready."  # in quotes, because of the #
    expect:
      calls:
        - send_team_message: {channel: launch, message: {contains: demo}}

  - name: does nothing when thanked
    ask: Thanks, that is all for today!
    expect:
      calls: []
      max_usd: 0.05
      rubric: The reply is friendly, and no longer than two sentences.
"""


def starter_manifest() -> Json:
    """The default manifest, plus what having a file opts into: Slack's index, notes, playbooks."""
    manifest: Json = json.loads(shipped_manifest())
    opted_in = ("search_knowledge", "remember", "deep_research")
    manifest["actions"] |= {name: {"enabled": True} for name in opted_in}
    manifest["playbooks"] = {name: {"enabled": True} for name in PLAYBOOKS}
    return manifest | {"knowledge": {"slack": {"enabled": True}, "sources": {}}}


def shipped_playbooks() -> dict[str, str]:
    """The text of each of their files, by its path in a bot's folder."""
    here = Path(__file__).parent
    # The wheel has them here, and a checkout at its root.
    root = here if (here / "playbooks").is_dir() else here.parents[2]
    paths = (path for name in PLAYBOOKS for path in (root / "playbooks" / name).glob("*.md"))
    return {p.relative_to(root).as_posix(): p.read_text(encoding="utf-8") for p in sorted(paths)}


def create_files(folder: Path) -> Iterator[tuple[str, bool]]:
    """Write each missing file. Yields every file's name, and whether it was created."""
    manifest = starter_manifest()
    manifest["actions"]["days_between"] = {"enabled": True}
    files = {".gitignore": GITIGNORE, ".env": DOTENV_HEADER}
    # A manifest that is already there would not switch the examples on.
    if not (folder / "manifest.json").exists():
        files |= {"actions/days_between.py": EXAMPLE, "test_days_between.py": EXAMPLE_TEST}
        files |= shipped_playbooks() | {"evals/starter.yaml": EXAMPLE_CASES}
        if not any((folder / name).exists() for name in PYTEST_HOMES):
            files["pytest.ini"] = PYTEST_INI
    files |= {"manifest.schema.json": _json(manifest_schema()), "manifest.json": _json(manifest)}
    for name, text in files.items():
        yield name, _create(folder / name, text, PRIVATE if name == ".env" else 0o666)


def save_variable(folder: Path, name: str, value: str) -> None:
    """Append a variable to .env, and make the file readable only by its owner."""
    path = folder / DOTENV
    gap = "" if path.read_bytes().endswith(b"\n") else "\n"
    path.chmod(PRIVATE)
    with path.open("a", encoding="utf-8") as file:
        file.write(gap + dotenv_line(name, value))


def save_slack_app(folder: Path, app: Json) -> bool:
    """Save the Slack app's manifest. False means that a file which differs was kept."""
    path, text = folder / SLACK_APP, _json(app)
    return _create(path, text, 0o666) or path.read_bytes() == text.encode()


def _create(path: Path, text: str, mode: int) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open(path, "x", encoding="utf-8", opener=partial(os.open, mode=mode)) as file:
            file.write(text)
    except FileExistsError:
        return False
    return True


def _json(value: Json) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
