"""The one way to search, for the action and the command line alike."""

from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.features.knowledge.index.store import Index
from grokdesk.features.knowledge.records import Hit, Query
from grokdesk.features.knowledge.semantic.service import SemanticSearch


class Searcher:
    """Searches by keywords, and by meaning too while `semantic` has its model loaded."""

    def __init__(self, db: Database, manifest_file: ManifestFile) -> None:
        self._index = Index(db, manifest_file)
        self.semantic = SemanticSearch(db, manifest_file)

    async def search(self, query: Query) -> list[Hit]:
        hits = await self.semantic.search(query, self._index.oldest())
        return await self._index.keyword_search(query) if hits is None else hits
