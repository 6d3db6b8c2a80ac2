"""A throwaway workspace with the bot running in it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from grokdesk.config import Environment
from grokdesk.demo.company import ALERTS, KNOWLEDGE, add_history
from grokdesk.demo.desk import Desk
from grokdesk.demo.model import ScriptedModel
from grokdesk.demo.stories import STORIES
from grokdesk.testing import Office


@asynccontextmanager
async def stage(environment: Environment, desk: Desk) -> AsyncIterator[Office]:
    """Start the bot. It takes only the user's xAI settings, and only if they include a key."""
    with TemporaryDirectory(prefix="grokdesk-demo-") as folder:
        async with Office(Path(folder)) as office:
            for name in sorted({name for story in STORIES for name in story.channels}):
                office.slack.add_channel(name, has_bot=False)
            add_history(office.slack)
            office.slack.add_channel("alerts", id=ALERTS)
            if key := environment.xai_api_key:
                office.variables = {
                    "XAI_API_KEY": key.get_secret_value(),
                    "XAI_API_HOST": environment.xai_api_host,
                    "XAI_API_INSECURE": str(environment.xai_api_insecure),
                }
            else:
                office.model.responder = ScriptedModel(STORIES)
            office.variables |= desk.variables
            await office.start()
            office.configure(knowledge=KNOWLEDGE, **desk.manifest)
            for story in STORIES:
                if story.prepare:
                    story.prepare(office.folder)
                for action in story.installs:
                    office.install(action)
                office.configure(actions=story.actions, **story.manifest)
            yield office
