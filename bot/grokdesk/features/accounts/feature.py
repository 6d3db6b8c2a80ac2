"""Each person's own accounts on the MCP servers that have `"auth": "user"`."""

from grokdesk.feature import Feature, Parts
from grokdesk.features.accounts.accounts import Accounts
from grokdesk.features.accounts.signin import signin_parts
from grokdesk.services import Services


def start(services: Services) -> Parts:
    accounts = Accounts(services.db, services.manifest_file, services.environment)
    return signin_parts(services, accounts)


FEATURE = Feature(start=start)
