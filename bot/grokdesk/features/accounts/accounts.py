"""Connects, uses and disconnects people's accounts. The `mcp` library loads on first use."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import parse_qs, urlsplit

import structlog

from grokdesk.config import Environment, ManifestFile
from grokdesk.db.database import Database
from grokdesk.extras import needs_extra
from grokdesk.features.accounts.store import Account, AccountStore
from grokdesk.mcp_client.settings import McpServer, user_servers
from grokdesk.text import digest

if TYPE_CHECKING:
    from mcp.client.oauth import OAuthApp, OAuthError

    from grokdesk.features.accounts.auth import AccountAuth
    from grokdesk.features.accounts.secret_store import SecretStore

CALLBACK_PATH = "/oauth/{issuer_hash}/callback"
ANY_BROWSER = "any"  # the library wants a session; without one, the typed code alone binds it

NEEDED = {
    "GROKDESK_SECRET_KEY": "Run `grokdesk init`, which adds one to .env.",
    "GROKDESK_PUBLIC_URL": "Set it to the https address at which browsers reach PORT.",
    "PORT": "Set it to a free port, such as 3000.",
}
FAILURES = {
    "not_set_up": "Signing in to this service isn't set up yet. Please tell an admin.",
    "unavailable": "The service isn't answering. Please try again in a few minutes.",
    "declined": "The sign-in was declined, so nothing was connected.",
    "expired": "This sign-in has expired or was already used. Please start again in Slack.",
    "failed": "The sign-in didn't work. Please start again in Slack, or tell an admin.",
}

log = structlog.get_logger()


class NotConnected(Exception):
    """The person must first connect the server that has this label."""

    def __init__(self, server: str) -> None:
        super().__init__(server)
        self.server = server


class SignInFailed(Exception):
    """The message is for the person, and quotes nothing from the vendor."""

    def __init__(self, reason: str) -> None:
        super().__init__(FAILURES[reason])
        self.reason = reason


class SignIn(NamedTuple):
    id: str  # of the account that it will be
    url: str  # of the vendor's page


def missing_variables(environment: Environment) -> dict[str, str]:
    """Each variable that signing in needs and lacks, with the fix."""
    return {name: fix for name, fix in NEEDED.items() if getattr(environment, name.lower()) is None}


class Accounts:
    def __init__(self, db: Database, manifest_file: ManifestFile, environment: Environment) -> None:
        self.store = AccountStore(db)
        self.environment = environment
        self.changed = asyncio.Event()  # something may be due to lapse or be revoked
        # Awaited with the server's label and the person, once an account is confirmed.
        self.on_connect: list[Callable[[str, str], Awaitable[None]]] = []
        self._manifest_file = manifest_file
        self._apps: dict[str, tuple[McpServer, OAuthApp]] = {}

    @property
    def servers(self) -> dict[str, McpServer]:
        return user_servers(self._manifest_file.current)

    @property
    def problem(self) -> str:
        """For an admin: why nobody can connect, if so."""
        for name, fix in missing_variables(self.environment).items():
            return f"People's own accounts need {name}. {fix}"
        return "" if find_spec("mcp") else needs_extra("Connecting accounts", "mcp")

    @cached_property
    def secrets(self) -> "SecretStore":
        from grokdesk.features.accounts.keys import Keyring
        from grokdesk.features.accounts.secret_store import SecretStore

        return SecretStore(self.store.db, Keyring(self.environment.secret_keys))

    async def begin(self, server: str, user: str, session: str = "") -> SignIn:
        """Start a sign-in, or raise SignInFailed. It leaves any connected account as it is."""
        if self.problem or not (settings := self.servers.get(server)):
            raise SignInFailed("not_set_up")
        from mcp.client.oauth import OAuthError

        from grokdesk.features.accounts.oauth import keep_server

        account = Account(secrets.token_hex(16), user, server, str(settings.url))
        earlier = (await self.connected(user)).get(server)
        more_scopes = earlier.wanted_scopes.split() if earlier else []
        auth = self._app(server, settings).auth(account.url, user_id=account.id)
        try:
            request = await auth.start_authorization(
                session_id=session or ANY_BROWSER, additional_scopes=more_scopes
            )
        except OAuthError as error:
            raise _failure(server, error, "not_set_up") from None
        await self.store.start(account, digest(request.state))
        await keep_server(self.secrets, account, settings)
        self.changed.set()
        return SignIn(account.id, request.url)

    async def finish(self, callback: str, session: str = "") -> Account:
        """Trade the callback's code for tokens, which stay unused until `confirm`.

        `callback` is the URL, or its path and query. Raises SignInFailed, as for a second use.
        """
        query = (parts := urlsplit(callback)).query
        account = await self.store.started(digest(parse_qs(query).get("state", [""])[0]))
        if not account or self.problem or not (settings := self._settings(account)):
            raise SignInFailed("expired")
        from mcp.client.oauth import OAuthError

        # A proxy may have taken off the public address's own path.
        path = "/".join(parts.path.split("/")[-CALLBACK_PATH.count("/") :])
        try:
            await self._app(account.server, settings).finish_authorization(
                f"{self.environment.grokdesk_public_url}/{path}?{query}",
                user_id=account.id,
                session_id=session or ANY_BROWSER,
            )
        except OAuthError as error:
            raise _failure(account.server, error, "failed") from None
        signed_in = await self.store.note_signed_in(account.id)
        self.changed.set()
        if not signed_in:
            raise SignInFailed("expired")
        return signed_in

    async def confirm(self, account_id: str, user: str) -> Account | None:
        """Put a finished sign-in to use. None means that it has lapsed, or is not theirs."""
        account = await self.store.confirm(account_id, user)
        self.changed.set()
        if account:
            for listener in self.on_connect:
                await listener(account.server, user)
        return account

    async def abandon(self, account_id: str) -> None:
        """Revoke a sign-in that has not been confirmed."""
        await self.store.abandon(account_id)
        self.changed.set()

    async def connected(self, user: str) -> dict[str, Account]:
        """A person's usable accounts, by their servers' labels."""
        if not (self.servers and self.environment.secret_keys):
            return {}
        accounts = await self.store.connected(user, self.secrets.keys.ids)
        return {each.server: each for each in accounts if self._settings(each)}

    async def auth(self, server: str, user: str) -> "AccountAuth":
        """What the HTTP client needs to act as this person. Raises NotConnected."""
        account = (await self.connected(user)).get(server)
        if not account or not (settings := self._settings(account)):
            raise NotConnected(server)
        from grokdesk.features.accounts.auth import AccountAuth

        tokens = self._app(server, settings).auth(account.url, user_id=account.id)
        return AccountAuth(account, tokens, self.store, self._on_refused)

    async def disconnect(self, server: str, user: str) -> bool:
        """End an account's use at once, and have it revoked. False means that there was none."""
        retired = await self.retire("done", server=server, user_id=user)
        return any(each.state == "connected" for each in retired)

    async def retire(self, why: str, **columns: str) -> list[Account]:
        """Disconnect the accounts that match. `why` is for the audit log."""
        retired = await self.store.retire(why, **columns)
        self.changed.set()
        return retired

    async def _on_refused(self, account: Account) -> None:
        await self.retire("refused by the server", id=account.id)

    def _settings(self, account: Account) -> McpServer | None:
        settings = self.servers.get(account.server)
        return settings if settings and settings.url == account.url else None

    def _app(self, label: str, settings: McpServer) -> "OAuthApp":
        from grokdesk.features.accounts.oauth import new_app

        if label not in self._apps or self._apps[label][0] != settings:
            public_url = self.environment.grokdesk_public_url
            redirect_uri = public_url + CALLBACK_PATH if public_url else None
            self._apps[label] = settings, new_app(settings, self.secrets, redirect_uri)
        return self._apps[label][1]


def _failure(server: str, error: "OAuthError", otherwise: str) -> SignInFailed:
    # The reason is the library's own word, where the message may quote the vendor.
    log.warning("sign-in failed; `grokdesk doctor` may say why", server=server, cause=error.reason)
    if error.reason in ("network_error", "timeout", "server_unavailable", "store_failed"):
        return SignInFailed("unavailable")
    reasons = {"access_denied": "declined", "expired": "expired", "unknown_state": "expired"}
    return SignInFailed(reasons.get(error.reason, otherwise))
