"""Checks a key against the server at XAI_BASE_URL, without generating anything."""

import aiohttp

from grokdesk.errors import ModelBusy, ModelError
from grokdesk.proxies import proxy_for

PROBE_SECONDS = 5


async def served_models(api_key: str, base_url: str) -> set[str] | None:
    """Return its model names, or None if it does not list them. A ModelError names the fix."""
    session = aiohttp.ClientSession(
        headers={"Authorization": f"Bearer {api_key}"},
        timeout=aiohttp.ClientTimeout(PROBE_SECONDS),
        proxy=proxy_for(base_url),
    )
    try:
        async with (
            session,
            session.get(f"{base_url.rstrip('/')}/models", allow_redirects=False) as reply,
        ):
            if reply.status in (401, 403):
                raise ModelError("The server at XAI_BASE_URL refuses it. Use that server's key.")
            if reply.status >= 500:
                raise ModelBusy(f"The server at XAI_BASE_URL answers {reply.status}. See its log.")
            return {str(model["id"]) for model in (await reply.json())["data"]}
    except (aiohttp.ContentTypeError, KeyError, TypeError, ValueError):
        return None
    except (aiohttp.ClientError, TimeoutError):
        raise ModelBusy("Cannot reach XAI_BASE_URL. Check it, and that its server runs.") from None
