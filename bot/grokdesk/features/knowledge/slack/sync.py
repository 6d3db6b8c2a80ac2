"""One whole pass over Slack, for the command line."""

import time
import uuid
from contextlib import suppress

from grokdesk.config import Environment, ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import ChatRefused, SetupError
from grokdesk.features.knowledge.slack.channels import Channels
from grokdesk.features.knowledge.slack.store import FeedStore
from grokdesk.features.knowledge.slack.sweep import Sweeper
from grokdesk.features.knowledge.slack.writer import Writer
from grokdesk.slack.api import SlackApi, open_session
from grokdesk.slack.directory import SlackDirectory
from grokdesk.slack.identity import identify
from grokdesk.slack.pacing import LocalWindows, Pacer, SharedWindows, low_priority

MAX_REREAD_THREADS = 100  # that look unchanged: five minutes' worth. A running bot reads all


async def sync_slack(db: Database, manifest_file: ManifestFile, environment: Environment) -> None:
    """Bring the index up to date. If a running bot is sweeping, this waits for it first."""
    if not environment.slack_bot_token:
        raise SetupError("Set SLACK_BOT_TOKEN to sync Slack's channels.")
    token, gap = environment.slack_bot_token.get_secret_value(), time.time()
    pacer = Pacer(SharedWindows(db) if db.is_shared else LocalWindows(), manifest_file)
    async with open_session() as session:
        api = SlackApi(token, environment.slack_api_url, session, pacer)
        me = await identify(api)
        await FeedStore(db).save_identity(me)
        channels = Channels(api, me, db, manifest_file)
        sweeper = Sweeper(api, db, channels, Writer(api, me, db, manifest_file), uuid.uuid4().hex)
        await channels.apply_settings()
        with low_priority():
            await list_people(SlackDirectory(api, me, manifest_file, db))
            try:
                await channels.reconcile()
            except ChatRefused as refusal:
                raise SetupError(
                    f"Slack will not list the bot's channels ({refusal.code}). "
                    "Run `grokdesk doctor`."
                ) from refusal
            async with sweeper.leased():
                while await sweeper.read_history(gap):
                    pass
                await sweeper.reread_threads(gap, MAX_REREAD_THREADS)


async def list_people(directory: SlackDirectory) -> None:
    """Wait for the list of people, which gives a thousand names a call."""
    with suppress(ChatRefused):
        while await directory.people_list.fill_page():
            pass
