"""Two actions on one ticket system: a search that needs no card, and a write that does."""

from typing import Any, Literal

import aiohttp

from grokdesk import ActionError, Context, OutcomeUnknown, action


@action(read_only=True)
async def search_tickets(
    ctx: Context, query: str, status: Literal["open", "closed", "all"] = "open"
) -> Any:
    """Find tickets. Use it before creating one, to avoid a duplicate.

    Args:
        query: A few words from the title or description.
        status: Which tickets to look in.
    """
    return await _request(ctx, "GET", params={"q": query, "status": status})


def has_a_title(ctx: Context, call: dict[str, Any]) -> None:
    if not call["title"].strip():
        raise ActionError("A ticket needs a title.")


def describe_ticket(ctx: Context, call: dict[str, Any]) -> str:
    return f"File this ticket, with {call['priority']} priority?"


# Idempotent only because the service files one ticket for each key. Remove it if yours does not.
@action(outbound=True, idempotent=True, check=has_a_title, card=describe_ticket)
async def create_ticket(
    ctx: Context,
    title: str,
    description: str,
    priority: Literal["low", "normal", "urgent"] = "normal",
) -> Any:
    """File a ticket for the requester, and return its id and link.

    Args:
        title: The problem in one line.
        description: What happened, and what has been tried.
        priority: Urgent only if someone cannot work.
    """
    ticket = {
        "title": title,
        "description": description,
        "priority": priority,
        # From the context, so that the model cannot file in someone else's name.
        "requester": {"slack_id": ctx.requester.id, "name": ctx.requester.name},
        "source_url": ctx.thread_link,
    }
    return await _request(ctx, "POST", json=ticket)


async def _request(ctx: Context, method: str, **content: Any) -> Any:
    headers = {
        "Authorization": f"Bearer {ctx.options['token']}",
        "Idempotency-Key": ctx.idempotency_key,
    }
    async with aiohttp.request(
        method, ctx.options["url"], headers=headers, allow_redirects=False, **content
    ) as response:
        if 400 <= response.status < 500:
            raise ActionError(f"The ticket system refused with HTTP {response.status}.")
        if response.status >= 300:
            raise OutcomeUnknown(f"The ticket system answered HTTP {response.status}.")
        return await response.json()
