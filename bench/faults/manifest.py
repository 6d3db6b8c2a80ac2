"""The manifest that the fault run and the benchmark give the bot."""

import json
from typing import Any

from grokdesk.config import manifest_model
from grokdesk.config.changes import deep_merge
from grokdesk.slack.app_manifest import app_manifest
from grokdesk.testing.office import Office

ON = {"enabled": True}


def configure(office: Office, **changes: Any) -> None:
    """Merge changes into the manifest before the bot starts, and grant the scopes that it needs."""
    manifest = deep_merge(json.loads(office.manifest_path.read_bytes()), changes)
    office.manifest_path.write_text(json.dumps(manifest))
    app = app_manifest(manifest_model().model_validate(manifest))
    office.slack.scopes = set(app["oauth_config"]["scopes"]["bot"])


def switch_on_knowledge(office: Office) -> None:
    """As in the manifest at a checkout's root, which is not read, since it may have been edited."""
    configure(office, knowledge={"slack": ON}, actions={"search_knowledge": ON, "remember": ON})


def lift_dollar_limits(office: Office) -> None:
    limits = json.loads(office.manifest_path.read_bytes())["limits"]
    configure(office, limits={name: 1e6 for name in limits if name.startswith("usd_")})
