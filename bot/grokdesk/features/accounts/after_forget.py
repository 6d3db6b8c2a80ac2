"""Lets `grokdesk forget` revoke a person's tokens itself, as no bot may be running."""

from grokdesk.config import Environment, ManifestFile
from grokdesk.db.database import Database
from grokdesk.errors import SetupError
from grokdesk.features.accounts.accounts import Accounts
from grokdesk.features.accounts.revoking import revoke_due
from grokdesk.features.accounts.store import AccountStore

STILL_TO_REVOKE = "Accounts not yet revoked at their vendors: {}. The running bot keeps trying."


async def finish(db: Database, environment: Environment) -> str:
    store = AccountStore(db)
    if not await store.count("revoking"):
        return ""
    try:
        manifest_file = ManifestFile.open(environment)
    except SetupError:
        pass  # erasing must not wait for a valid manifest
    else:
        await revoke_due(Accounts(db, manifest_file, environment))
    left = await store.count("revoking")
    return STILL_TO_REVOKE.format(left) if left else ""
