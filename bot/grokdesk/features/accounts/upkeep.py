"""Ends the accounts of people and servers that have gone, and moves tokens to the newest key."""

import asyncio
import time
from contextlib import suppress
from importlib.util import find_spec

import structlog

from grokdesk.features.accounts.accounts import Accounts
from grokdesk.features.accounts.revoking import revoke_due
from grokdesk.mcp_client.settings import mcp_servers
from grokdesk.runtime.events import Erased
from grokdesk.services import Services

POLL_SECONDS = 60  # for what another process has left
CHECK_PEOPLE_SECONDS = 6 * 3600
REENCRYPT_SECONDS = 600  # during a rolling restart, other replicas still use the old key
QUOTA_PAUSE_SECONDS = 5

log = structlog.get_logger()


class Upkeep:
    """Background tasks for accounts. They sleep until there is an account, or a server for one."""

    def __init__(self, services: Services, accounts: Accounts) -> None:
        self._accounts = accounts
        self._store = accounts.store
        self._file = services.manifest_file
        self._directory = services.directory
        self._pacer = services.chat.api.pacer
        self._in_use = asyncio.Event()
        self._servers_changed = True
        self._file.on_change.append(self._note_manifest)
        self._directory.on_deactivation.append(self._deactivate)
        services.events.listen(Erased, lambda _: accounts.changed.set())
        self._note_manifest()
        self.tasks = [self.revoke, self.check_people, self.rotate_key]

    async def prepare(self) -> None:
        if await self._store.has_any():
            self._in_use.set()
        if self._accounts.servers and (problem := self._accounts.problem):
            log.warning("nobody can connect an account", problem=problem)

    async def revoke(self) -> None:
        await self._in_use.wait()
        changed = self._accounts.changed
        while True:
            changed.clear()
            await self._drop_removed_servers()
            due_at = await self._store.next_due()
            pause = POLL_SECONDS if due_at is None else due_at - time.time()
            if pause <= 0 and find_spec("mcp"):
                await revoke_due(self._accounts)
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(pause if 0 < pause < POLL_SECONDS else POLL_SECONDS):
                    await changed.wait()

    async def check_people(self) -> None:
        """Find those who were deactivated while no event could reach the bot."""
        await self._in_use.wait()
        while True:
            for user in await self._store.users():
                while not await self._pacer.has_spare_quota("users.info"):  # noqa: ASYNC110
                    await asyncio.sleep(QUOTA_PAUSE_SECONDS)
                if not (await self._directory.person(user, fresh=True)).is_active:
                    await self._deactivate(user)
            await asyncio.sleep(CHECK_PEOPLE_SECONDS)

    async def rotate_key(self) -> None:
        await self._in_use.wait()
        while len(self._accounts.environment.secret_keys) > 1:
            if moved := await self._accounts.secrets.reencrypt():
                await self._store.db.scrub()
                log.info("tokens moved to the first secret key", values=moved)
            await asyncio.sleep(REENCRYPT_SECONDS)

    async def _deactivate(self, user: str) -> None:
        if self._in_use.is_set():
            await self._accounts.retire("deactivated", user_id=user)

    def _note_manifest(self, *_: object) -> None:
        declared = mcp_servers(self._file.current).values()
        self._file.secrets.add(each.client_secret for each in declared if each.client_secret)
        if self._accounts.servers:
            self._in_use.set()
        self._servers_changed = True
        self._accounts.changed.set()

    async def _drop_removed_servers(self) -> None:
        # Only after a change, since another replica may know of a server before this one does.
        # A manifest that is merely missing, as when a volume is not mounted, removes nothing.
        if not self._servers_changed or self._file.is_default:
            return
        manifest = self._file.current
        declared = mcp_servers(manifest)
        for label, url in await self._store.servers():
            server = declared.get(label)
            if not server or (server.enabled and (server.auth, server.url) != ("user", url)):
                await self._store.retire("server removed", server=label, url=url)
        self._servers_changed = self._file.current is not manifest
