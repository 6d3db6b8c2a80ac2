"""Each person's own accounts on the MCP servers that have `"auth": "user"`."""

from grokdesk.feature import Feature, Parts
from grokdesk.features.accounts.accounts import Accounts
from grokdesk.features.accounts.own_tools import OwnTools
from grokdesk.features.accounts.signin import signin_parts
from grokdesk.features.accounts.upkeep import Upkeep
from grokdesk.services import Services


def start(services: Services) -> Parts:
    accounts = Accounts(services.db, services.manifest_file, services.environment)
    tools = OwnTools(accounts, services.access, services.actions)
    accounts.on_connect.append(tools.list_at_sign_in)
    upkeep = Upkeep(services, accounts)
    parts = signin_parts(services, accounts)
    parts.on_start = [*parts.on_start, upkeep.prepare]
    parts.tasks = [*parts.tasks, *upkeep.tasks]
    return parts


FEATURE = Feature(start=start)
