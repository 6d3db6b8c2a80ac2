"""The OAuth steps with one vendor, by the `mcp` library: discovery, sign-in and revoking."""

import logging
import time
from contextlib import suppress

import httpx2
import structlog
from mcp.client.oauth import (
    AuthContext,
    Discovery,
    OAuthApp,
    OAuthError,
    OAuthSteps,
    OAuthStore,
    RegisteredClient,
    ServerSettings,
    StepContext,
    StoredTokens,
    StoreKey,
)

from grokdesk.features.accounts.addresses import AddressPolicy, Resolver, resolve
from grokdesk.features.accounts.secret_store import SecretStore
from grokdesk.features.accounts.store import Account
from grokdesk.mcp_client.settings import McpServer

CLIENT_NAME = "Grokdesk"

log = structlog.get_logger()
# The library's own log lines can quote what a server sent.
logging.getLogger("mcp.client.oauth").setLevel(logging.CRITICAL)


class CheckedSteps(OAuthSteps):
    def __init__(self, policy: AddressPolicy) -> None:
        self._policy = policy

    async def discover(self, ctx: StepContext, /) -> Discovery:
        """Discover the endpoints, and check even those that a browser or a later step opens."""
        discovery = await super().discover(ctx)
        found = discovery.authorization_server
        for url in (
            found.authorization_endpoint,
            found.token_endpoint,
            found.registration_endpoint,
            found.revocation_endpoint,
        ):
            if url:
                await self._policy.check(httpx2.URL(url))
        return discovery


def new_app(
    server: McpServer, store: OAuthStore, redirect_uri: str | None, resolver: Resolver = resolve
) -> OAuthApp:
    policy = AddressPolicy(str(server.url), server.issuer, resolver)
    return OAuthApp(
        CLIENT_NAME,
        store=store,
        redirect_uri=redirect_uri,
        server_settings={str(server.url): _settings(server)},
        steps=CheckedSteps(policy),
        http_client_factory=policy.new_client,
    )


def _settings(server: McpServer) -> ServerSettings:
    client = None
    if server.client_id and server.issuer:
        client = RegisteredClient(
            issuer=server.issuer, client_id=server.client_id, client_secret=server.client_secret
        )
    # With a preset client, the server must itself list the issuer. Otherwise, after a change of
    # URL, people would sign in at their usual vendor and the token would go to the new address.
    issuer = None if client else server.issuer
    return ServerSettings(client=client, issuer=issuer, scopes=server.scopes or None)


def _key(kind: str, account: Account) -> StoreKey:
    return StoreKey(kind=kind, context=AuthContext(server_url=account.url, user_id=account.id))


async def keep_server(store: SecretStore, account: Account, server: McpServer) -> None:
    """Store the client, which revoking needs even after the manifest has dropped the server."""
    kept = server.model_dump_json(
        include={"url", "auth", "issuer", "client_id", "client_secret"}, exclude_none=True
    )
    await store.compare_and_set(_key("server", account), None, kept, None)


async def revoke_and_delete(
    store: SecretStore, account: Account, server: McpServer | None, *, give_up: bool
) -> bool:
    """Revoke an account's tokens, and only then delete them. False means: try again soon.

    Raises OAuthError if they could not be revoked, unless it is time to `give_up`.
    """
    key = _key("tokens", account)
    value = await store.get(key)
    try:
        if value:
            stored = StoredTokens.model_validate_json(value)
            if _is_being_refreshed(stored):
                return False
            kept = await store.get(_key("server", account))
            await _revoke(stored, _with_latest_secret(account, kept, server))
        elif await store.has_tokens(account.id):
            raise OAuthError("The key to its tokens is missing", reason="lost_key")
    except OAuthError as error:
        if not give_up:
            raise
        log.error("tokens deleted unrevoked", server=account.server, cause=error.reason)
    return await store.delete_account(key, value)


def _is_being_refreshed(stored: StoredTokens) -> bool:
    lock = (stored.model_extra or {}).get("lock")
    return bool(lock and lock["expires_at"] > time.time())


def _with_latest_secret(account: Account, kept: str | None, now: McpServer | None) -> McpServer:
    if not kept:
        return now or McpServer(url=account.url)
    then = McpServer.model_validate_json(kept)
    if now and (now.issuer, now.client_id) == (then.issuer, then.client_id):
        return now
    return then


async def _revoke(stored: StoredTokens, server: McpServer) -> None:
    if not (tokens := stored.tokens):
        return
    context = StepContext(
        server_url=str(server.url),
        settings=_settings(server),
        http_client_factory=AddressPolicy(str(server.url), server.issuer).new_client,
    )
    await OAuthSteps().revoke(context, tokens)
    if tokens.refresh_token and not tokens.expired:
        # A vendor need not end the access token with its refresh token, nor be able to.
        with suppress(OAuthError):
            await OAuthSteps().revoke(context, tokens.model_copy(update={"refresh_token": None}))
