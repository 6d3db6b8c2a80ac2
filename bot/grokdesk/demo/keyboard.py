"""The interactive part of the demo: what is typed is said by the demo's user."""

import asyncio
import os
import sys

from rich.text import Text

from grokdesk.demo.visitor import Visitor

HELP = (
    "Your turn, as Dana, an admin. Type a message for Grok, or one of:\n"
    "/grok help · approve · deny · new thread · quit"
)
MAX_LINE_BYTES = 2**16


async def take_over(visitor: Visitor) -> None:
    screen = visitor.screen
    screen.narrate(HELP)
    while True:
        screen.console.print(Text("thread> " if visitor.thread else "#general> ", "bold"), end="")
        if not (line := await _read_line()):
            return screen.console.print()
        match line.casefold().split():
            case []:
                pass
            case ["quit" | "exit"]:
                return None
            case ["help"]:
                screen.narrate(HELP)
            case ["approve" | "deny" as button]:
                await visitor.click(button.title())
            case ["new", "thread"]:
                visitor.thread = None
            case ["/grok", *_]:
                await visitor.run(line.strip()[len("/grok") :])
            case _:
                await visitor.say(line.strip())


async def _read_line() -> str:
    """Unlike input(), this leaves the bot running, and Ctrl-C can cancel it."""
    loop, terminal, typed = asyncio.get_running_loop(), sys.stdin.fileno(), asyncio.Event()
    loop.add_reader(terminal, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(terminal)
    return os.read(terminal, MAX_LINE_BYTES).decode(sys.stdin.encoding, errors="replace")
