"""What was heard in recordings, kept so that it is not paid for again. It goes with its message."""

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

MAX_SENDS = 3  # of one file, so that one which crashes the bot is not paid for without end


def erase_clips(db: Database, message: str, kept: Sequence[str] = ()) -> None:
    others = f"and file not in ({marks(kept)})" if kept else ""
    if db.execute(f"delete from clips where message = ? {others}", message, *kept):
        db.request_scrub()


class Clips(Repository):
    """Recordings' transcripts. Each write is one statement, so none needs a lock."""

    @read_only
    def get(self, file: str) -> Json | None:
        """A file's row, whose `words` are None if it was sent and no transcript was saved."""
        rows = self.db.rows("select words, sends from clips where file = ?", file)
        return next(iter(rows), None)

    @transaction_on()
    def begin(self, file: str, message: str, author: str, place: ThreadRef) -> bool:
        """Note that a file is about to be sent. False means that it has been too often."""
        return bool(
            self.db.execute(
                """insert into clips (file, message, user_id, place, created_at)
                values (?, ?, ?, ?, ?)
                on conflict (file) do update set sends = clips.sends + 1 where clips.sends < ?""",
                *(file, message, author, str(place), time.time(), MAX_SENDS),
            )
        )

    @retry_on_outage
    @transaction_on()
    def finish(self, file: str, words: str) -> None:
        """Save the words, unless the clip has been erased meanwhile."""
        self.db.defer("update clips set words = ? where file = ?", words, file)

    @transaction_on()
    def abandon(self, file: str) -> None:
        """Do not count a file's last sending, since nothing was billed."""
        self.db.defer("update clips set sends = sends - 1 where file = ?", file)

    @transaction_on()
    def keep_only(self, message: str, files: Sequence[str]) -> None:
        """Erase the clips that were taken out of a message."""
        erase_clips(self.db, message, files)
