"""Searching Slack and a handbook, and a note. The answers quote what the model was really sent."""

import json
import re
from datetime import date

from grokdesk.demo.story import Approve, Ask, OldThread, Story
from grokdesk.testing.xai import Call, Part, Say, Seen

NOTHING_FOUND = "I searched, and found nothing on that."
NO_NOTE = "I have no note on that here. Ask me to remember it, and then ask again."
FISCAL_YEAR = "Our fiscal year starts in February."

_MESSAGE = re.compile(r"^\[(.+) (?:wrote|replied), \w+ (\S+) .*, at (\S+)\]((?:\n>.*)+)", re.M)
_DOCUMENT = re.compile(r'^\[Document "(.+?)".*?(?:, at (\S+))?\]((?:\n>.*)+)', re.M)
_NOTE = re.compile(r'\[Note \w+ for (.+?), saved by (.+?), .*?: (".*fiscal year.*")\]', re.I)


def said_in(hit: str) -> list[tuple[str, str, str, str]]:
    """The author, day, link and quoted words of each message in a search hit."""
    said = _MESSAGE.findall(hit)
    return [(who, _in_words(date.fromisoformat(day)), url, text) for who, day, url, text in said]


def _in_words(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def quote_best_hit(seen: Seen) -> list[Part]:
    """Cite the first hit: a document's passage, or a conversation with its replies."""
    for hit in seen.results[-1].split("\n\n"):
        if document := _DOCUMENT.search(hit):
            title, url, words = document.groups()
            return [Say(f"From {f'[{title}]({url})' if url else title}:\n{words}")]
        if said := said_in(hit):
            quotes = (f"[{who}, {day}]({url}):{words}" for who, day, url, words in said)
            return [Say("\n\n".join(["This came up before.", *quotes]))]
    return [Say(NOTHING_FOUND)]


def quote_note(seen: Seen) -> list[Part]:
    """Cite the newest note on the fiscal year that came with the question."""
    given = (message.text for message in seen.history if message.role == "user")
    if not (notes := _NOTE.findall("\n".join(given))):
        return [Say(NO_NOTE)]
    whom, author, text = notes[-1]
    return [Say(f"{json.loads(text)}\n\nThat is from a note that {author} saved for {whom}.")]


SEARCH = Story(
    "Answers from Slack's history and a handbook (both invented, and really searched)",
    actions={"search_knowledge": {"enabled": True}},
    history=[
        OldThread(
            "it-help",
            days_ago=270,
            lines=[
                ("Omar", "Since the Windows update, the VPN fails from home with error 809."),
                (
                    "Lee",
                    "That means your router blocks UDP ports 500 and 4500. In the VPN client, "
                    "switch the protocol from L2TP to SSTP, and connect again.",
                ),
                ("Omar", "That fixed it, thanks!"),
            ],
        ),
        OldThread(
            "it-help",
            days_ago=40,
            lines=[
                ("Omar", "The printer by the workshop jams on every second page."),
                ("Lee", "The rear tray was bent. Use the front one until the part arrives."),
            ],
        ),
    ],
    steps=[
        Ask(
            "how did we fix VPN error 809?",
            rounds=[[Call("search_knowledge", {"query": "VPN error 809"})], quote_best_hit],
        ),
        Ask(
            "and what is our refund policy?",
            rounds=[[Call("search_knowledge", {"query": "refund policy"})], quote_best_hit],
        ),
    ],
)
NOTE = Story(
    "A note, saved for this channel once you approve it",
    actions={"remember": {"enabled": True}},
    steps=[
        Ask(
            "remember that our fiscal year starts in February",
            rounds=[
                [Call("remember", {"text": FISCAL_YEAR, "scope": "channel"})],
                [Say("Noted. Ask me in a new thread, or see the note in App Home.")],
            ],
        ),
        Approve(),
    ],
)
RECALL = Story(
    "The saved note, used in a new thread",
    steps=[Ask("when does our fiscal year start?", rounds=[quote_note])],
)
