"""All SQL, one section a subject."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from grokdesk.agent.admission import Backlog
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.claims import Claims
from grokdesk.agent.store.threads import Provenance, SeenMessages
from grokdesk.agent.store.transcript import Transcript
from grokdesk.agent.turn import Turns
from grokdesk.budget.spend import Spend
from grokdesk.db.database import Database
from grokdesk.db.location import database_at
from grokdesk.privacy.audit import Audit
from grokdesk.runtime.queue import Journal
from grokdesk.runtime.stored_manifest import StoredManifest
from grokdesk.slack.poster import Posts


class Store:
    def __init__(self, db: Database) -> None:
        self.db = db
        self.journal = Journal(db)
        self.backlog = Backlog(db)
        self.transcript = Transcript(db)
        self.seen = SeenMessages(db)
        self.provenance = Provenance(db)
        self.turns = Turns(db)
        self.calls = Calls(db)
        self.claims = Claims(db)
        self.posts = Posts(db)
        self.audit = Audit(db)
        self.spend = Spend(db)
        self.manifest = StoredManifest(db)


@asynccontextmanager
async def open_store(location: str) -> AsyncIterator[Store]:
    db = database_at(location)
    await db.open()
    try:
        yield Store(db)
    finally:
        await db.close()
