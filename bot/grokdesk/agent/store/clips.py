"""What was heard in recordings, kept so that none is paid for twice. It goes with its message."""

import time
from collections.abc import Sequence

from grokdesk.db.database import (
    Database,
    Repository,
    marks,
    read_only,
    retry_on_outage,
    transaction_on,
)
from grokdesk.records import Json, ThreadRef


def erase_clips(db: Database, message: str, kept: Sequence[str] = ()) -> None:
    others = f"and file not in ({marks(kept)})" if kept else ""
    if db.execute(f"delete from clips where message = ? {others}", message, *kept):
        db.request_scrub()


class Clips(Repository):
    """Recordings' transcripts. Each write is one statement, so none needs a lock."""

    @read_only
    def get(self, file: str) -> Json | None:
        """A file's row, whose `words` are None if it was sent and no transcript was saved."""
        return next(iter(self.db.rows("select words from clips where file = ?", file)), None)

    @transaction_on()
    def begin(self, file: str, message: str, author: str, place: ThreadRef) -> bool:
        """Note that a file is about to be sent. False means that it has been already."""
        whose = {"message": message, "user_id": author, "place": str(place)}
        return self.db.insert("clips", file=file, created_at=time.time(), **whose)

    @retry_on_outage
    @transaction_on()
    def finish(self, file: str, words: str) -> None:
        """Save the words, unless the clip has been erased meanwhile."""
        self.db.defer("update clips set words = ? where file = ?", words, file)

    @transaction_on()
    def abandon(self, file: str) -> None:
        """Let a file be sent again, since nothing was billed."""
        self.db.defer("delete from clips where file = ?", file)

    @transaction_on()
    def keep_only(self, message: str, files: Sequence[str]) -> None:
        """Erase the clips that were taken out of a message."""
        erase_clips(self.db, message, files)
