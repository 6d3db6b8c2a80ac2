"""Forgetting, here and at xAI, and saying truthfully how far that got."""

import asyncio
import math

from grokdesk.errors import ModelError
from grokdesk.ports import Model
from grokdesk.privacy.erasure import Scope
from grokdesk.records import Request
from grokdesk.store import Store

DELETIONS_AT_ONCE = 8
# Anyone can have something erased, and nothing is acknowledged while the database is rewritten.
QUICK_SCRUB_BYTES = 16_000_000

SLACK_KEEPS = "Messages and files in Slack are not deleted."
STILL_STORED = "Stored responses not yet deleted at xAI: {}. The running bot keeps trying."
STILL_AT_WORK = "A request was still under way. What xAI stores of it is deleted after it ends."
STILL_ON_DISK = "The database's files may keep traces for now. The running bot clears them hourly."


async def forget(
    store: Store,
    model: Model | None,
    order: Request,
    scope: Scope,
    *,
    by_admin: bool,
    scrub_bytes: float = math.inf,
) -> str:
    """Erase what the scope covers. Housekeeping finishes what is left.

    That is xAI's part if there is no model, and rewriting a database larger than `scrub_bytes`.
    """
    at_work = await store.erasure.erase(order, scope, by_admin=by_admin)
    scrubbed = await store.db.scrub(scrub_bytes)
    if model:
        await delete_pending_responses(store, model)
    left = await store.responses.count_pending_delete()
    sentences = [
        "Erased here." if left or at_work else "Erased here and at xAI.",
        STILL_STORED.format(left) if left else "",
        STILL_AT_WORK if at_work else "",
        "" if scrubbed else STILL_ON_DISK,
        SLACK_KEEPS,
    ]
    return " ".join(filter(None, sentences))


async def delete_pending_responses(store: Store, model: Model) -> None:
    """Delete what waits to be deleted at xAI. What fails stays on the list."""

    async def delete(response_id: str) -> bool:
        try:
            await model.forget(response_id)
        except ModelError:
            return False
        await store.responses.remove(response_id)
        return True

    last = ""
    while batch := await store.responses.condemned(last, DELETIONS_AT_ONCE):
        if not any(await asyncio.gather(*map(delete, batch))):
            return  # an outage: the rest would fail too
        last = batch[-1]
