"""The one way to search, for the action and the command line alike."""

from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.records import Hit, Query


class Searcher:
    def __init__(self, db: Database, manifest_file: ManifestFile) -> None:
        self._index = Index(db, manifest_file)

    async def search(self, query: Query) -> list[Hit]:
        return await self._index.keyword_search(query)
