"""The manifest that the fault run and the benchmark give the bot."""

import json
import shutil
from pathlib import Path
from secrets import token_hex
from typing import Any

from grokdesk.config import manifest_model
from grokdesk.config.changes import deep_merge
from grokdesk.records import Json
from grokdesk.slack.app_manifest import app_manifest
from grokdesk.testing.colleague import Colleague
from grokdesk.testing.office import Office

ROOT = Path(__file__).parents[2]
SHIPPED_PLAYBOOKS = "account-brief", "decision-record", "incident-review"
ON = {"enabled": True}
SECRET = token_hex(16)  # of webhooks


def configure(office: Office, **changes: Any) -> None:
    """Merge changes into the manifest before the bot starts, and grant the scopes that it needs."""
    manifest = deep_merge(json.loads(office.manifest_path.read_bytes()), changes)
    office.manifest_path.write_text(json.dumps(manifest))
    app = app_manifest(manifest_model().model_validate(manifest))
    office.slack.scopes = set(app["oauth_config"]["scopes"]["bot"])


def match_root_manifest(office: Office) -> None:
    """Switch on what a checkout's manifest does. It is not read, since it may have been edited."""
    for name in SHIPPED_PLAYBOOKS:
        shutil.copytree(ROOT / "playbooks" / name, office.folder / "playbooks" / name)
    configure(
        office,
        knowledge={"slack": ON},
        actions=dict.fromkeys(("search_knowledge", "remember", "deep_research"), ON),
        playbooks=dict.fromkeys(SHIPPED_PLAYBOOKS, ON),
    )


def add_trigger(office: Office, name: str, owner: Colleague, on: Json, **more: Any) -> None:
    if "webhook" in on:
        office.variables |= {"PORT": "0", "HOOK_SECRET": SECRET}
    entry = {**ON, "owner": owner.id, "task": "Find the cause.", "on": on, **more}
    configure(office, triggers={name: entry})


def add_playbook(office: Office, name: str) -> None:
    folder = office.folder / "playbooks" / name
    folder.mkdir(parents=True)
    description = f"How the team does the job called {name}. " * 5
    steps = "1. Check the facts, and write down what you find.\n" * 100
    (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\n{steps}")
    configure(office, playbooks={name: ON})


def lift_dollar_limits(office: Office) -> None:
    limits = json.loads(office.manifest_path.read_bytes())["limits"]
    configure(office, limits={name: 1e6 for name in limits if name.startswith("usd_")})
