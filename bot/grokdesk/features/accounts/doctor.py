"""What `grokdesk doctor` checks for people's own accounts. It registers and stores nothing."""

import asyncio
import time
from collections import Counter
from importlib.util import find_spec

from grokdesk.config import Environment, Manifest
from grokdesk.db.location import peek
from grokdesk.features.accounts.accounts import CALLBACK_PATH, missing_variables
from grokdesk.mcp_client.settings import McpServer, user_servers
from grokdesk.proxies import proxy_for
from grokdesk.setup.findings import Finding, skipped

KEY, PUBLIC_URL = "GROKDESK_SECRET_KEY", "GROKDESK_PUBLIC_URL"
PROBE_SECONDS = 5
DISCOVERY_SECONDS = 20


async def check(environment: Environment, manifest: Manifest) -> list[Finding]:
    if not (servers := user_servers(manifest)):
        return []
    findings = [
        Finding("FAIL", name, f"People's own accounts need it. {fix}")
        for name, fix in missing_variables(environment).items()
    ]
    if not find_spec("mcp"):  # which the check of extras reports
        return [*findings, skipped("accounts", "the mcp extra")]
    public_url = environment.grokdesk_public_url
    return findings + await asyncio.gather(
        *([_check_keys(environment)] if environment.secret_keys else []),
        *([_check_public_url(public_url)] if public_url else []),
        *(_check_server(label, each, public_url) for label, each in servers.items()),
    )


async def _check_keys(environment: Environment) -> Finding:
    from grokdesk.features.accounts.keys import Keyring

    first, *older = Keyring(environment.secret_keys).ids
    in_use = "select key_id from account_secrets where expires_at is null or expires_at > ?"
    key_ids = await peek(environment.grokdesk_database, in_use, time.time())
    if key_ids is None and older:
        return skipped(KEY, "the bot's database, to tell whether the older keys can go")
    counts = Counter(key_ids or ())
    waiting = sum(counts[each] for each in older)
    if lost := counts.total() - counts[first] - waiting:
        fix = "Add that key after a comma, or those people will be asked to connect again."
        return Finding("warn", KEY, f"{lost} stored values need a key that is not here. {fix}")
    if waiting:
        fix = "Keep it, and restart the bot, which moves them to the first."
        return Finding("warn", KEY, f"{waiting} stored values still need an older key. {fix}")
    return Finding("ok", KEY, "only the first key is in use; the others can go" if older else "set")


async def _check_public_url(url: str) -> Finding:
    import httpx2

    try:
        async with httpx2.AsyncClient(proxy=proxy_for(url), trust_env=False) as client:
            status = (await client.get(f"{url}/healthz", timeout=PROBE_SECONDS)).status_code
        outcome = f"answers {status}"
    except (httpx2.HTTPError, httpx2.InvalidURL):
        status, outcome = 0, "does not answer from here"
    if status == httpx2.codes.OK:
        return Finding("ok", PUBLIC_URL, f"{url} answers")
    fix = "If the bot is running, see that this address leads to its PORT."
    return Finding("warn", PUBLIC_URL, f"{url}/healthz {outcome}. {fix}")


async def _check_server(label: str, server: McpServer, public_url: str | None) -> Finding:
    from mcp.client.oauth import InMemoryOAuthStore, OAuthError, issuer_hash

    from grokdesk.features.accounts.oauth import new_app

    subject = f"mcp_servers.{label}"
    auth = new_app(server, InMemoryOAuthStore(), None).auth(str(server.url), user_id="doctor")
    try:
        async with asyncio.timeout(DISCOVERY_SECONDS):
            found = (await auth.discover()).authorization_server
    except TimeoutError:
        return Finding("FAIL", subject, "It does not answer. Check its url.")
    except OAuthError as error:
        cause = str(error).partition(". To ")[0]  # the rest is advice for the library's caller
        return Finding("FAIL", subject, f"{cause.rstrip('.')}. Check its url and any issuer.")
    path = CALLBACK_PATH.format(issuer_hash=issuer_hash(found.issuer))
    redirect = f"the redirect address {public_url or f'<{PUBLIC_URL}>'}{path}"
    if not found.authorization_endpoint or "S256" not in found.code_challenge_methods_supported:
        return Finding("FAIL", subject, f"{found.issuer} offers no sign-in with PKCE (S256).")
    if not (server.client_id or found.registration_endpoint):
        fix = f'Make one there with {redirect}, then set client_id and "issuer": "{found.issuer}".'
        return Finding("FAIL", subject, f"It needs a preset client. {fix}")
    how = "the preset client needs" if server.client_id else "the bot registers itself, with"
    text = f"people sign in at {found.issuer}; {how} {redirect}"
    if not found.revocation_endpoint:
        limit = "It cannot revoke tokens, so disconnecting only deletes them here."
        return Finding("warn", subject, f"{text} {limit}")
    return Finding("ok", subject, text)
