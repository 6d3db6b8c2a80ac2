"""The real bot, running in this process between the two stand-ins."""

import json
import time
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Self

from grokdesk.app import FEATURES, Bot, running
from grokdesk.config import Environment, ManifestFile, parsing, shipped_manifest
from grokdesk.config.changes import deep_merge
from grokdesk.declare import Action, load_actions
from grokdesk.records import Json
from grokdesk.slack.app_manifest import app_manifest
from grokdesk.testing.colleague import Colleague
from grokdesk.testing.slack import SlackStandIn
from grokdesk.testing.xai import XaiStandIn

# Tests and demos go far faster than Slack allows, and the stand-in lets them unless told not to.
UNPACED = {"limits": {"slack_quota_factor": 10_000}}


def kit_manifest() -> Json:
    return deep_merge(json.loads(shipped_manifest()), UNPACED)


class Office:
    """A workspace with a #general, whose bot keeps its manifest and database in `folder`.

    The bot also has the actions in `project`'s `actions/`, which are off until enabled.
    """

    bot: Bot
    manifest_file: ManifestFile

    def __init__(
        self, folder: Path, slack: SlackStandIn | None = None, *, project: Path | None = None
    ) -> None:
        self.folder = folder
        self.project = project
        self.database = str(folder / "grokdesk.db")  # a path or a URL, from its next start
        self.slack = slack or SlackStandIn()
        self.model = XaiStandIn()
        self.general = self.slack.add_channel("general")
        self.variables: dict[str, str] = {}  # for the bot's environment, from its next start
        self.features = list(FEATURES)  # from its next start
        self.seconds_ahead = 0.0  # of real time, on the clock by which requests fall due
        self._installed: list[Action] = []
        self._stand_ins = AsyncExitStack()
        self._running = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self._stand_ins.enter_async_context(self.slack)
        await self._stand_ins.enter_async_context(self.model)
        if not self.manifest_path.exists():
            paced = self.slack.enforce_quotas
            content = shipped_manifest() if paced else json.dumps(kit_manifest()).encode()
            self.manifest_path.write_bytes(content)
        if self.project:
            (self.folder / "actions").symlink_to(self.project.absolute() / "actions")
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()
        await self._stand_ins.aclose()

    @property
    def manifest_path(self) -> Path:
        return self.folder / "manifest.json"

    @property
    def environment(self) -> dict[str, str]:
        files = {
            "GROKDESK_MANIFEST": str(self.manifest_path),
            "GROKDESK_DATABASE": self.database,
        }
        return self.slack.environment | self.model.environment | files | self.variables

    async def start(self) -> None:
        environment = Environment.of(self.environment)
        self.manifest_file = ManifestFile.open(environment)
        self._grant_scopes()
        bot = running(
            environment,
            self.manifest_file,
            drain_seconds=0,
            clock=self.now,
            features=self.features,
            host="127.0.0.1",
        )
        self.bot = await self._running.enter_async_context(bot)
        self.bot.services.actions.supply("tests", self._installed)
        if self.bot.port and not environment.slack_app_token:
            self.slack.request_url = f"http://127.0.0.1:{self.bot.port}/slack/events"

    async def stop(self) -> None:
        """Stop at once, leaving unfinished whatever is."""
        await self._running.aclose()

    async def restart(self) -> None:
        await self.stop()
        await self.start()

    async def settled(self) -> None:
        """Wait until the bot has done all that it has been asked."""
        await self.bot.queue.idle()

    def now(self) -> float:
        return time.time() + self.seconds_ahead

    async def travel_to(self, moment: float) -> None:
        """Move the clock of schedules and cards, and wait for the work that falls due."""
        self.seconds_ahead = moment - time.time()
        self.bot.queue.check_clock()
        await self.settled()

    def user(self, name: str, **traits: Any) -> Colleague:
        """Add a member of #general. The traits are those of `slack.add_user`."""
        user = self.slack.add_user(name, **traits)
        self.general.members.add(user.id)
        return Colleague(user, self.slack, self.general, self.settled)

    def configure(self, **changes: Any) -> None:
        """Merge changes into the manifest, as an admin's edit would."""
        manifest = deep_merge(json.loads(self.manifest_path.read_bytes()), changes)
        self.manifest_path.write_text(json.dumps(manifest), encoding="utf-8")
        self.manifest_file.refresh()
        if self.manifest_file.problem:
            raise ValueError(self.manifest_file.problem)
        self._grant_scopes()

    def install(self, action: Action, **rule: Any) -> None:
        """Add an action and switch it on. `rule` is the rest of its entry in the manifest."""
        self._installed.append(action)
        self.bot.services.actions.supply("tests", self._installed)
        self.enable(action.name, **rule)

    def enable(self, name: str, /, **rule: Any) -> None:
        """Switch on an action. `rule` is the rest of its entry in the manifest."""
        __tracebackhide__ = True
        if name not in self.bot.services.actions:
            known = ", ".join(sorted(self.bot.services.actions))
            problems = load_actions((self.project or self.folder) / "actions").problems
            raise LookupError(
                "\n".join([f"No action is named {name}.", *problems, f"Found: {known}"])
            )
        self.configure(actions={name: {"enabled": True, **rule}})

    async def use_manifest(self, path: str | Path = "manifest.json", /, **variables: str) -> None:
        """Restart on a copy of the project's manifest, less the services that it connects to.

        A `${NAME}` in it gets its value from `variables`, never from .env or the shell.
        """
        manifest = parsing.decode(((self.project or Path()) / path).read_bytes())
        await self.stop()
        manifest = deep_merge(_disconnected(manifest), UNPACED)
        self.manifest_path.write_text(json.dumps(manifest), encoding="utf-8")
        self.variables |= variables
        await self.start()

    def transcript(self) -> str:
        """What Slack shows, and what the model was last sent."""
        said = (each.messages for each in self.slack.conversations.values())
        lines = [repr(message) for messages in said for message in messages]
        for seen in self.model.requests[-1:]:
            lines.append(f"The model was offered: {', '.join(seen.tools)}")
            lines += [f"It was sent: {each.text}" for each in seen.history if each.role == "tool"]
        return "\n".join([*lines, *self.model.problems])

    def _grant_scopes(self) -> None:
        # Only what the app would ask for, so that a call that needs more fails here too.
        app = app_manifest(self.manifest_file.current)
        self.slack.scopes = set(app["oauth_config"]["scopes"]["bot"])
        self.slack.subscriptions = set(app["settings"]["event_subscriptions"]["bot_events"])


def _disconnected(manifest: Json) -> Json:
    """Without MCP servers, HTTP actions, or shipped actions' databases and webhooks."""
    defaults = json.loads(shipped_manifest())["actions"]
    actions = {
        name: defaults[name] if name in defaults and "options" in rule else rule
        for name, rule in manifest.get("actions", {}).items()
        if "http" not in rule
    }
    return manifest | {"actions": actions, "mcp_servers": {}}
