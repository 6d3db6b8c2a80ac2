"""Revokes and deletes retired accounts. What a crash or an outage leaves is tried again."""

import asyncio
import time
from importlib.util import find_spec

import structlog

from grokdesk.features.accounts.accounts import Accounts
from grokdesk.features.accounts.store import Account

AT_ONCE = 8
MIN_RETRY_SECONDS = 1.0
MAX_RETRY_SECONDS = 3600
GIVE_UP_SECONDS = 7 * 24 * 3600

log = structlog.get_logger()


async def revoke_due(accounts: Accounts) -> None:
    """Try once for each account that is due."""
    if not find_spec("mcp"):
        return
    began = time.time()
    while due := await accounts.store.lease_due(began, AT_ONCE):
        await asyncio.gather(*(_revoke(accounts, each) for each in due))
    await accounts.store.db.scrub()


async def _revoke(accounts: Accounts, account: Account) -> None:
    from mcp.client.oauth import OAuthError

    from grokdesk.features.accounts.oauth import revoke_and_delete

    age, pause = time.time() - account.changed_at, MIN_RETRY_SECONDS
    server = next((each for each in accounts.servers.values() if each.url == account.url), None)
    try:
        give_up = age > GIVE_UP_SECONDS
        if await revoke_and_delete(accounts.secrets, account, server, give_up=give_up):
            return
    except OAuthError as error:
        log.warning("tokens not revoked yet", server=account.server, cause=error.reason)
        pause = min(max(age, pause), MAX_RETRY_SECONDS)
    await accounts.store.postpone(account.id, pause)
