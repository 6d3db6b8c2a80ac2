"""All SQL, one section a subject."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from grokdesk.store.audit import Audit
from grokdesk.store.backlog import Backlog
from grokdesk.store.calls import Calls
from grokdesk.store.claims import Claims
from grokdesk.store.database import Database
from grokdesk.store.erasure import Erasure
from grokdesk.store.fetches import Provenance
from grokdesk.store.heard import SeenMessages
from grokdesk.store.job_rows import JobRows
from grokdesk.store.jobs import JobRecords
from grokdesk.store.journal import Journal
from grokdesk.store.location import database_at
from grokdesk.store.manifest import StoredManifest
from grokdesk.store.posts import Posts
from grokdesk.store.raises import Raises
from grokdesk.store.repairs import Repairs
from grokdesk.store.reports import Reports
from grokdesk.store.responses import Responses
from grokdesk.store.retention import Retention
from grokdesk.store.schedules import Schedules
from grokdesk.store.spend import Spend
from grokdesk.store.submissions import Submissions
from grokdesk.store.summaries import Summaries
from grokdesk.store.transcript import Transcript
from grokdesk.store.turns import Turns
from grokdesk.store.vitals import Vitals


class Store:
    def __init__(self, db: Database) -> None:
        self.db = db
        self.journal = Journal(db)
        self.backlog = Backlog(db)
        self.summaries = Summaries(db)
        self.transcript = Transcript(db)
        self.seen = SeenMessages(db)
        self.provenance = Provenance(db)
        self.repairs = Repairs(db)
        self.turns = Turns(db)
        self.calls = Calls(db)
        self.claims = Claims(db)
        self.posts = Posts(db)
        self.reports = Reports(db)
        self.audit = Audit(db)
        self.responses = Responses(db)
        self.erasure = Erasure(db)
        self.retention = Retention(db)
        self.spend = Spend(db)
        self.submissions = Submissions(db)
        self.jobs = JobRecords(db)
        self.job_rows = JobRows(db)
        self.schedules = Schedules(db)
        self.manifest = StoredManifest(db)
        self.raises = Raises(db)
        self.vitals = Vitals(db)


@asynccontextmanager
async def open_store(location: str) -> AsyncIterator[Store]:
    db = database_at(location)
    await db.open()
    try:
        yield Store(db)
    finally:
        await db.close()
