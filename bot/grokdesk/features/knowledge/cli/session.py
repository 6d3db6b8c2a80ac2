"""What the commands share: the database with its manifest, and the ways that they print."""

import re
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import click

from grokdesk import logs
from grokdesk.cli.shared import existing_location
from grokdesk.config import Environment, ManifestFile
from grokdesk.db.database import Database
from grokdesk.db.location import is_postgres, open_database
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.semantic.service import SemanticSearch
from grokdesk.features.knowledge.settings import Knowledge, knowledge_settings
from grokdesk.runtime.stored_manifest import StoredManifest

PROGRESS_SECONDS = 2
TURN_ON = 'Add "knowledge": {"slack": {"enabled": true}} to manifest.json'
OFF = f"Knowledge is off. {TURN_ON}, or name folders in knowledge.sources."

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Session:
    environment: Environment
    manifest_file: ManifestFile
    db: Database

    @property
    def settings(self) -> Knowledge:
        return knowledge_settings(self.manifest_file.current)

    @property
    def index(self) -> Index:
        return Index(self.db, self.manifest_file)

    def say(self, text: str, err: bool = False) -> None:
        """Print text that others wrote, with no secret and nothing that a terminal would obey."""
        click.echo(_CONTROLS.sub(" ", self.manifest_file.secrets.redact(text)), err=err)


@asynccontextmanager
async def open_session(if_missing: Literal["create", "pretend", "fail"]) -> AsyncIterator[Session]:
    """Where there is no database, "pretend" gives an empty one that is not kept."""
    environment = Environment.load()
    file = ManifestFile.open(environment)
    logs.configure(file.secrets.redact)
    location = existing_location() if if_missing == "fail" else environment.grokdesk_database
    async with AsyncExitStack() as stack:
        if if_missing == "pretend" and _is_missing(location):
            click.echo(f"There is no database at {location} yet.")
            location = f"{stack.enter_context(TemporaryDirectory())}/empty.db"
        db = await stack.enter_async_context(open_database(location))
        # Replicas go by the stored manifest, and the file in this folder may be anyone's.
        if db.is_shared and (stored := await StoredManifest(db).get()):
            file.apply_stored(stored)
        yield Session(environment, file, db)


def _is_missing(location: str) -> bool:
    return not (is_postgres(location) or Path(location).exists())


class Progress:
    """Prints to standard error, at most once in PROGRESS_SECONDS."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._last = time.monotonic()

    def show(self, text: str) -> None:
        if time.monotonic() - self._last >= PROGRESS_SECONDS:
            self._last = time.monotonic()
            self._session.say(text, err=True)


async def fill_vectors(session: Session) -> None:
    """Embed what is new. Without a usable model keywords still answer, so that is no failure."""
    if session.settings.is_on and session.settings.embedding_model:
        semantic = SemanticSearch(session.db, session.manifest_file)
        await semantic.fill(lambda n, of: session.say(f"Vectors: {n:,} of {of:,}", err=True))
        session.say(await semantic.status())
