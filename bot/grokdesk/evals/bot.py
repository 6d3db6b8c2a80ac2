"""Starts the real bot on a user's manifest, with the Slack stand-in and a throw-away database."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from grokdesk.app import FEATURES, Bot, running
from grokdesk.budget.estimates import Estimator
from grokdesk.config import Environment, ManifestFile
from grokdesk.config.changes import deep_merge
from grokdesk.evals.cases import Case
from grokdesk.evals.effects import ActionStandIn
from grokdesk.evals.spending import Allowance, MeteredModel
from grokdesk.evals.workspace import Workspace
from grokdesk.testing.office import UNPACED
from grokdesk.testing.slack import SlackStandIn

# A real bot may be running on these.
NOT_LENT = {name.upper() for name in Environment.model_fields if not name.startswith("xai_")}


class _Snapshot(ManifestFile):
    """A manifest as it was when the command began. Paths in it still start at its folder."""

    def __init__(self, original: ManifestFile, environment: Environment) -> None:
        self._content = json.dumps(deep_merge(original.raw, UNPACED)).encode()
        super().__init__(original.path, environment.variables)

    def _read(self) -> bytes:
        return self._content


@dataclass(frozen=True)
class Stage:
    bot: Bot
    slack: SlackStandIn
    workspace: Workspace
    model: MeteredModel
    stand_in: ActionStandIn

    def shown(self, text: str) -> str:
        """Text as checks and reports have it: with names for ids, and no secrets."""
        return self.workspace.named(self.bot.services.manifest_file.secrets.redact(text))


@dataclass(frozen=True)
class Setup:
    """A manifest to try, and the user's way to its model."""

    manifest: ManifestFile
    environment: Environment
    allowance: Allowance

    @property
    def label(self) -> str:
        return f"{os.path.relpath(self.manifest.path)} ({self.manifest.current.model.name})"

    @asynccontextmanager
    async def stage(self, case: Case) -> AsyncIterator[Stage]:
        own = self.environment
        lent = {name: value for name, value in own.variables.items() if name not in NOT_LENT}
        model = MeteredModel(self.allowance, is_own_server=own.has_own_server)
        with TemporaryDirectory(prefix="grokdesk-eval-") as folder:
            async with SlackStandIn() as slack:
                manifest = _Snapshot(self.manifest, own)
                workspace = Workspace(slack, case, manifest.current)
                database = {"GROKDESK_DATABASE": str(Path(folder, "grokdesk.db"))}
                async with running(
                    Environment.of(lent | slack.environment | database),
                    manifest,
                    drain_seconds=0,
                    wrap_model=model.around,
                    features=[name for name in FEATURES if name != "monitoring"],
                    host="127.0.0.1",
                ) as bot:
                    services = bot.services
                    stand_in = ActionStandIn(case)
                    services.calls.runner.perform = stand_in.perform
                    model.estimator = partial(Estimator, services.prices, manifest.current.model)
                    model.also_meter(services.turn_model)
                    await services.actions.wait_until_loaded(services.actions.loading)
                    try:
                        yield Stage(bot, slack, workspace, model, stand_in)
                    finally:
                        await model.forget_all()
