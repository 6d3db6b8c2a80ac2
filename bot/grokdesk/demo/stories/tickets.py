"""A person's own account, at a ticket desk that really runs on loopback."""

import re

from grokdesk.demo.story import Approve, Ask, SignIn, Story
from grokdesk.testing.xai import Call, Part, Say, Seen

SERVER = "tickets"
OPEN = {
    "dana": ["Laptop battery drains in two hours", "Access to the pricing dashboard"],
    "sam": ["Badge does not open the workshop"],
    "fay": ["Invoice export times out", "A second monitor"],
}
NEW = {"title": "Showroom card reader is down", "details": "It has refused every card since 9:00."}


def _result(seen: Seen) -> str:
    return next(each.text for each in reversed(seen.history) if each.role == "tool")


def list_them(seen: Seen) -> list[Part]:
    lines = (f"- {line}" for line in _result(seen).splitlines())
    return [Say("\n".join(["From your account at the desk (invented):", "", *lines]))]


def confirm(seen: Seen) -> list[Part]:
    number = re.search(r"DESK-\d+", _result(seen))
    return [Say(f"Filed {number[0] if number else 'it'}, in your name.")]


MINE = Story(
    "Your own account at a ticket desk",
    extra="mcp",
    steps=[
        Ask("what are my open tickets?", [[Call(f"{SERVER}_my_tickets", {})], list_them]),
        SignIn(),
    ],
)
FILE = Story(
    "A ticket filed from a thread, as you",
    extra="mcp",
    steps=[
        Ask(
            "the showroom's card reader is down. File a ticket",
            [[Call(f"{SERVER}_file_ticket", NEW)], confirm],
        ),
        Approve(),
    ],
)
