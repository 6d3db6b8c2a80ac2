"""Reads Slack's lists of people and channels into the database, a page at a time."""

import asyncio
import json
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import structlog

from grokdesk.errors import ChatRefused, StoreUnavailable
from grokdesk.records import Json
from grokdesk.runtime.leases import renewing
from grokdesk.runtime.tasks import time_limit_paused
from grokdesk.slack.api import ResponseLost, SlackApi
from grokdesk.slack.directory_store import LEASE_SECONDS, DirectoryStore, Entry, Kind, Progress

REFILL_SECONDS = 900  # mends what a missed event left wrong
REFILL_PAGE_SECONDS = 6  # a refill leaves half of the quota for looks
POLL_SECONDS = 0.5  # while another replica fills
MAX_PAGE_SIZE = 999
MIN_PAGE_SIZE = 100
LOOK_SECONDS = 3
MAX_LOOK_PAGES = 3

CHANNEL_TYPES = "public_channel,private_channel"
_LISTS: dict[Kind, tuple[str, str, Json]] = {
    "people": ("users.list", "members", {}),
    "channels": ("conversations.list", "channels", {"types": CHANNEL_TYPES}),
}

log = structlog.get_logger()


class Listing:
    """One list. Its place is saved with each page, so a restart or another replica reads on."""

    def __init__(
        self,
        api: SlackApi,
        store: DirectoryStore,
        kind: Kind,
        teams: Sequence[str | None],
        to_entry: Callable[[Json], Entry],
        usable_seconds: float,
    ) -> None:
        self._api = api
        self._store = store
        self._kind = kind
        self._teams = teams
        self._to_entry = to_entry
        self._usable_seconds = usable_seconds
        self._method, self._field, self._arguments = _LISTS[kind]
        self._replica = uuid.uuid4().hex if store.db.is_shared else ""
        self._page_size = MAX_PAGE_SIZE
        self._lock = asyncio.Lock()

    async def keep_filled(self) -> None:
        try:
            await self._fill_when_due()
        finally:
            with suppress(StoreUnavailable):
                await self._store.release(self._kind, self._replica)

    async def _fill_when_due(self) -> None:
        while True:
            progress = await self._store.progress(self._kind)
            age = time.time() - progress.finished_at
            if 0 <= age < REFILL_SECONDS and self._is_usable(progress) and not progress.started_at:
                await asyncio.sleep(REFILL_SECONDS - age)
                continue
            try:
                await self._advance(progress)
            except ChatRefused as refusal:
                log.warning("Slack refuses a list", method=self._method, code=refusal.code)
                await asyncio.sleep(REFILL_SECONDS)
            if self._is_usable(progress):
                await asyncio.sleep(REFILL_PAGE_SECONDS)

    async def is_filled(self) -> bool:
        return self._is_usable(await self._store.progress(self._kind))

    async def fill_page(self) -> bool:
        """Read the next page of an unfinished list, or wait for it. False: nothing is left."""
        progress = await self._store.progress(self._kind)
        if self._is_usable(progress):
            return False
        with time_limit_paused():
            await self._advance(progress)
        return True

    async def look_for_new(self) -> None:
        """Read a short list again, or a long one's end, as far as a few seconds allow."""
        last_pages = json.loads((await self._store.progress(self._kind)).last_pages)
        with suppress(TimeoutError):
            async with asyncio.timeout(LOOK_SECONDS):
                for team in self._teams:
                    await self._look(self._method, team, last_pages.get(team or "", ""))

    async def look_at_own(self) -> None:
        """Read the channels that the bot is in, as far as a few seconds allow."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LOOK_SECONDS):
                for team in self._teams:
                    await self._look("users.conversations", team, "", is_member=True)

    def _is_usable(self, progress: Progress) -> bool:
        age = time.time() - progress.finished_at
        # A workspace may have been added to the organisation since.
        is_whole = all((team or "") in json.loads(progress.last_pages) for team in self._teams)
        return is_whole and age < self._usable_seconds

    async def _look(self, method: str, team: str | None, cursor: str, **known: bool) -> None:
        for _ in range(MAX_LOOK_PAGES):
            asked_at = time.time()
            if (page := await self._page(method, team, cursor)) is None:
                return
            found, cursor = page
            entries = [self._to_entry(each | known) for each in found]
            await self._store.save(self._kind, entries, asked_at)
            if not cursor:
                return

    async def _advance(self, seen: Progress) -> None:
        async with self._lock:
            if await self._store.progress(self._kind) != seen:
                return
            take = partial(self._store.lease, self._kind, self._replica)
            if not await take():
                await asyncio.sleep(POLL_SECONDS)
                return
            async with renewing(take, every=LEASE_SECONDS / 3):
                await self._read_page(seen)

    async def _read_page(self, old: Progress) -> None:
        asked_at, page = time.time(), None
        if not old.started_at:
            self._page_size = MAX_PAGE_SIZE
        if old.team < len(self._teams):
            page = await self._page(self._method, self._teams[old.team], old.next_page)
        if page is None:  # the saved place is no longer valid, so start again
            again = Progress(finished_at=old.finished_at, last_pages=old.last_pages)
            await self._store.save_page(self._kind, [], asked_at, old, again)
            return
        found, cursor = page
        new = old._replace(
            next_page=cursor, pages=old.pages + 1, started_at=old.started_at or asked_at
        )
        if not cursor:
            start = old.next_page if new.pages > MAX_LOOK_PAGES else ""
            last_pages = json.loads(old.last_pages) | {self._teams[old.team] or "": start}
            new = new._replace(team=old.team + 1, pages=0, last_pages=json.dumps(last_pages))
        if new.team == len(self._teams):
            new = Progress(finished_at=time.time(), last_pages=new.last_pages)
        entries = [self._to_entry(each) for each in found]
        await self._store.save_page(self._kind, entries, asked_at, old, new)

    async def _page(
        self, method: str, team: str | None, cursor: str
    ) -> tuple[list[Json], str] | None:
        """Return a page and the next one's cursor, or None if this cursor has expired."""
        size = self._page_size
        while True:
            try:
                page = await self._api.call(
                    method, team_id=team, cursor=cursor, limit=size, **self._arguments
                )
            except ResponseLost:  # Slack times out on a page that is too large for it
                if size == MIN_PAGE_SIZE:
                    raise
                size = max(size // 2, MIN_PAGE_SIZE)
            except ChatRefused as refusal:
                if cursor and refusal.code == "invalid_cursor":
                    return None
                raise
            else:
                self._page_size = size
                return page[self._field], page.get("response_metadata", {}).get("next_cursor", "")
