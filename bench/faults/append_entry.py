"""A team's action that is not idempotent. The harness copies it into the bot's actions folder."""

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
    # Leaves room for a kill on either side of the effect.
    await asyncio.sleep(0.1)
    _append(f"{entry} {time.time()}\n")
    await asyncio.sleep(0.1)
    return "Appended."


def _append(line: str) -> None:
    with Path(EFFECTS_FILE).open("a") as effects:
        effects.write(line)
