"""A team's actions that are not idempotent, which are copied into the bot's actions folder."""

import asyncio
import time
from pathlib import Path

from grokdesk import Context, action

EFFECTS_FILE = "effects.txt"


@action
async def append_entry(ctx: Context, entry: str) -> str:
    """Append an entry to the ledger.

    Args:
        entry: What to write.
    """
    return await _append_slowly(entry)


@action
async def append_unasked(ctx: Context, entry: str) -> str:
    """Append an entry to the ledger, with no card.

    Args:
        entry: What to write.
    """
    return await _append_slowly(entry)


async def _append_slowly(entry: str) -> str:
    # Leaves room for a kill on either side of the effect.
    await asyncio.sleep(0.1)
    _append(f"{entry} {time.time()}\n")
    await asyncio.sleep(0.1)
    return "Appended."


def _append(line: str) -> None:
    with Path(EFFECTS_FILE).open("a") as effects:
        effects.write(line)
