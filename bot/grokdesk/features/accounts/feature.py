"""Each person's own accounts on the MCP servers that have `"auth": "user"`."""

from grokdesk.feature import Feature, Parts
from grokdesk.features.accounts.accounts import Accounts
from grokdesk.services import Services


def start(services: Services) -> Parts:
    Accounts(services.db, services.manifest_file, services.environment)
    return Parts()


FEATURE = Feature(start=start)
