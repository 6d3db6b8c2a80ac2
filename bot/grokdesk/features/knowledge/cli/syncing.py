"""`grokdesk knowledge sync`."""

import asyncio
from functools import cache, partial

from grokdesk.errors import ChatRefused, ChatUnavailable, SetupError
from grokdesk.features.knowledge.cli.session import (
    OFF,
    Progress,
    Session,
    fill_vectors,
    open_session,
)
from grokdesk.features.knowledge.cli.showing import show_source
from grokdesk.features.knowledge.documents.sync import DocumentSync
from grokdesk.features.knowledge.documents.watcher import exclusively
from grokdesk.runtime.tasks import in_background
from grokdesk.text import counted

SLACK_PROGRESS_SECONDS = 10


async def sync() -> None:
    async with open_session(if_missing="create") as session:
        if not session.settings.is_on:
            session.say(OFF)
            if session.manifest_file.is_default:
                return  # run from the wrong folder, it would drop all the bot's sources
        is_whole = await _sync_documents(session)
        if session.settings.slack.enabled:
            await _sync_slack(session)
        await fill_vectors(session)
        await session.db.scrub()
    if not is_whole:
        raise SetupError("A source's folder could not be read. Mount it, or correct its path.")


async def _sync_documents(session: Session) -> bool:
    """False means that a source's folder is missing."""
    progress = Progress(session)

    def show(name: str, done: int, total: int) -> None:
        progress.show(f"{name}: {done:,} of {counted(total, 'file')}")

    @cache
    def say_waiting() -> None:
        session.say("Waiting for another process to finish its sync.", err=True)

    documents = DocumentSync(session.index, session.manifest_file)
    outcomes = await exclusively(session.db, partial(documents.sync, show), say_waiting)
    return all(
        [
            await show_source(session, name, f" ({read:,} read, {removed:,} removed)")
            for name, (read, removed, _) in outcomes.items()
        ]
    )


async def _sync_slack(session: Session) -> None:
    if not session.environment.slack_bot_token:
        session.say("Slack was not synced, since SLACK_BOT_TOKEN is not set.")
        return
    from grokdesk.features.knowledge.slack.sync import sync_slack

    async def report() -> None:
        while True:
            await asyncio.sleep(SLACK_PROGRESS_SECONDS)
            messages = (await session.index.counts()).messages
            session.say(f"Slack: {counted(messages, 'message')} so far", err=True)

    try:
        async with in_background(report()):
            await sync_slack(session.db, session.manifest_file, session.environment)
    except (ChatRefused, ChatUnavailable) as error:
        raise SetupError(f"Slack's sync stopped ({error}). Run this again to go on.") from None
    counts = await session.index.counts()
    session.say(
        f"Slack: {counted(counts.messages, 'message')} in {counted(counts.channels, 'channel')}"
    )
