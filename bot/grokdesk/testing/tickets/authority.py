"""The desk's clients, codes and tokens. The `mcp` library serves them, and checks PKCE."""

import secrets
import time
from typing import Any

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    TokenError,
    construct_redirect_uri,
)
from mcp.shared.auth import OAuthClientInformationFull as Client
from mcp.shared.auth import OAuthToken
from pydantic import AnyUrl

SCOPE = "tickets"
CODE_SECONDS = 300


class PresetClient(Client):
    """A client made by hand, before anyone knows which port the bot will listen on."""

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        if redirect_uri and not self.redirect_uris:
            return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


class Authority(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    """Issues tokens. A refresh token works once."""

    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._requests: dict[str, tuple[Client, AuthorizationParams]] = {}
        self._codes: dict[str, AuthorizationCode] = {}
        self._access: dict[str, AccessToken] = {}
        self._refresh: dict[str, RefreshToken] = {}
        self._grants: dict[str, str] = {}  # each token's sign-in, which is revoked as one
        self.clients: dict[str, Client] = {}
        self.token_seconds = 3600
        self.issued: list[str] = []
        self.refreshed: list[str | None] = []
        self.refused_refreshes = 0
        self.revoked: list[str | None] = []

    def asker(self, request: str) -> str | None:
        """The name of the client behind a sign-in that is still open."""
        if request not in self._requests:
            return None
        client, _ = self._requests[request]
        return client.client_name or client.client_id

    def decide(self, request: str, person: str | None) -> str:
        """End a sign-in, as that person or with a refusal. Returns where the browser goes next."""
        client, params = self._requests.pop(request)
        back = str(params.redirect_uri)
        if person is None:
            return construct_redirect_uri(back, error="access_denied", state=params.state)
        code = secrets.token_urlsafe(24)
        self._codes[code] = AuthorizationCode(
            code=code,
            scopes=params.scopes or [SCOPE],
            expires_at=time.time() + CODE_SECONDS,
            client_id=client.client_id,
            subject=person,
            **params.model_dump(exclude={"state", "scopes"}),
        )
        return construct_redirect_uri(back, code=code, state=params.state)

    def signed_in(self) -> set[str | None]:
        return {token.subject for token in self._refresh.values()}

    def expire(self, person: str) -> None:
        """End a person's access tokens, so that the client must refresh."""
        self._access = {key: each for key, each in self._access.items() if each.subject != person}

    def revoke(self, person: str) -> None:
        """End all of a person's tokens, as they would in the vendor's own settings."""
        self.expire(person)
        self._refresh = {key: each for key, each in self._refresh.items() if each.subject != person}

    async def get_client(self, client_id: str) -> Client | None:
        return self.clients.get(client_id)

    async def register_client(self, client_info: Client) -> None:
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client: Client, params: AuthorizationParams) -> str:
        request = secrets.token_urlsafe(16)
        self._requests[request] = client, params
        return f"{self._origin}/sign-in/{request}"

    async def load_authorization_code(
        self, client: Client, authorization_code: str
    ) -> AuthorizationCode | None:
        return self._codes.get(authorization_code)

    async def exchange_authorization_code(
        self, client: Client, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        if not self._codes.pop(authorization_code.code, None):
            raise TokenError("invalid_grant", "That code has been used.")
        return self._issue(authorization_code, grant=authorization_code.code)

    async def load_refresh_token(self, client: Client, refresh_token: str) -> RefreshToken | None:
        if refresh_token not in self._refresh and refresh_token.startswith("desk-refresh-"):
            self.refused_refreshes += 1
        return self._refresh.get(refresh_token)

    async def exchange_refresh_token(
        self, client: Client, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        if not self._refresh.pop(refresh_token.token, None):
            raise TokenError("invalid_grant", "That refresh token has been used.")
        self.refreshed.append(refresh_token.subject)
        return self._issue(refresh_token, grant=self._grants[refresh_token.token])

    async def load_access_token(self, token: str) -> AccessToken | None:
        return self._access.get(token)

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        self.revoked.append(token.subject)
        grant = self._grants[token.token]
        for each in [key for key, its_grant in self._grants.items() if its_grant == grant]:
            self._access.pop(each, None)
            self._refresh.pop(each, None)

    def _issue(self, basis: AuthorizationCode | RefreshToken, grant: str) -> OAuthToken:
        access, refresh = (f"desk-{kind}-{secrets.token_hex(16)}" for kind in ("access", "refresh"))
        shared: dict[str, Any] = basis.model_dump(
            include={"client_id", "scopes", "resource", "subject"}
        )
        expires_at = int(time.time()) + self.token_seconds
        self._access[access] = AccessToken(token=access, expires_at=expires_at, **shared)
        self._refresh[refresh] = RefreshToken(token=refresh, **shared)
        self._grants |= {access: grant, refresh: grant}
        self.issued += [access, refresh]
        return OAuthToken(
            access_token=access,
            refresh_token=refresh,
            expires_in=self.token_seconds,
            scope=" ".join(basis.scopes),
        )
