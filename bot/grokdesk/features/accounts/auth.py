"""Puts one person's token on their requests, and masks it in what comes back."""

import json
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Any

import httpx2
from mcp.client.oauth import AuthorizationRequiredError, OAuthUnavailableError, UserAuth

from grokdesk.config import Secrets
from grokdesk.errors import StoreUnavailable
from grokdesk.features.accounts.store import Account, AccountStore


class AccountAuth(httpx2.Auth):
    """Adds an account's token to each request, and sends none once it is disconnected."""

    def __init__(
        self,
        account: Account,
        tokens: UserAuth,
        store: AccountStore,
        on_refused: Callable[[Account], Awaitable[None]],
    ) -> None:
        self.account = account
        self.needs_sign_in = False  # a request was turned away, so it did not run
        self.secrets = Secrets({})
        self._tokens = tokens
        self._store = store
        self._on_refused = on_refused

    def redact(self, value: Any) -> Any:
        """Mask this account's secrets in a text, or anywhere in a JSON value."""
        if isinstance(value, dict):
            return {self.redact(name): self.redact(part) for name, part in value.items()}
        if isinstance(value, list):
            return [self.redact(part) for part in value]
        return self.secrets.redact(value) if isinstance(value, str) else value

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        try:
            if not await self._store.is_connected(self.account.id):
                raise AuthorizationRequiredError(reason="disconnected")
            await self._learn_secrets()
            async with aclosing(self._tokens.async_auth_flow(request)) as flow:
                attempt = await anext(flow)
                while True:
                    await self._check_token(attempt)
                    response = yield attempt
                    try:
                        attempt = await flow.asend(response)
                    except StopAsyncIteration:
                        break
        except AuthorizationRequiredError as refusal:
            self.needs_sign_in |= _is_rpc_request(await request.aread())
            await self._note(refusal)
            raise
        except StoreUnavailable:  # any other kind of error would close the transport
            raise OAuthUnavailableError(reason="store_failed") from None

    async def _check_token(self, request: httpx2.Request) -> None:
        if not (token := request.headers.get("Authorization", "").removeprefix("Bearer ")):
            raise AuthorizationRequiredError(reason="no_tokens")
        if self.secrets.redact(token) == token:  # it has just been refreshed
            self.secrets.add([token])
            await self._learn_secrets()

    async def _learn_secrets(self) -> None:
        if tokens := await self._tokens.get_tokens():
            preset = (await self._tokens.get_settings()).client
            clients = [each.client_secret for each in (tokens.client, preset) if each]
            known = [tokens.access_token, tokens.refresh_token, tokens.extra.get("id_token")]
            texts = (each for each in known + clients if isinstance(each, str))
            self.secrets.add(each for each in texts if self.secrets.redact(each) == each)

    async def _note(self, refusal: AuthorizationRequiredError) -> None:
        if refusal.reason == "insufficient_scope":  # the account still serves other tools
            tokens = await self._tokens.get_tokens()
            wanted = refusal.challenge.scopes if refusal.challenge else ()
            had = tokens.requested_scopes if tokens else ()
            await self._store.note_wanted_scopes(self.account.id, [*had, *wanted])
        elif refusal.reason not in ("disconnected", "no_tokens"):
            await self._on_refused(self.account)


def _is_rpc_request(body: bytes) -> bool:
    """False for a stream's GET or a notification, whose refusal may follow a call that ran."""
    return bool(body) and {"id", "method"} <= json.loads(body).keys()
