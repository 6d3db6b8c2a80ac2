"""The tools that the model has loaded in a thread. They are kept in the thread's row."""

import json
from collections.abc import Mapping

from grokdesk.db.database import Database, Repository, retry_on_outage, thread_transaction
from grokdesk.records import Request
from grokdesk.runtime.queue import is_forgotten

MAX_LOADED = 32
MAX_LOADED_CHARACTERS = 100_000

# By name, in the order of loading: a count that says how lately it was wanted, and its size.
Loaded = dict[str, tuple[int, int]]


def unload_tools(db: Database, place: str) -> None:
    """Clear a thread's loaded tools when a turn is erased, since they reveal what was asked."""
    db.defer("update threads set loaded_tools = '{}' where place = ?", place)


def with_tools(loaded: Loaded, sizes: Mapping[str, int]) -> Loaded:
    """Add tools, the most wanted first, and drop the least lately wanted until the rest fit.

    Those that stay keep their order, so that the prompt's beginning stays the same.
    """
    top = max((wanted for wanted, _ in loaded.values()), default=0) + len(sizes)
    kept = loaded | {name: (top - n, size) for n, (name, size) in enumerate(sizes.items())}
    for name in sorted(kept, key=kept.__getitem__)[:-1]:
        characters = sum(size for _, size in kept.values())
        if len(kept) > MAX_LOADED or characters > MAX_LOADED_CHARACTERS:
            del kept[name]
    return kept


class LoadedTools(Repository):
    @retry_on_outage
    @thread_transaction
    def add(self, request: Request, sizes: Mapping[str, int]) -> tuple[str, ...]:
        """Load tools, given their sizes by name. Returns all that the thread now has."""
        place = str(request.place)
        stored = self.db.value("select loaded_tools from threads where place = ?", place) or "{}"
        loaded = {name: (wanted, size) for name, (wanted, size) in json.loads(stored).items()}
        if not is_forgotten(self.db, request.turn):
            loaded = with_tools(loaded, sizes)
            sql = "update threads set loaded_tools = ? where place = ?"
            self.db.defer(sql, json.dumps(loaded), place)
        return tuple(loaded)
