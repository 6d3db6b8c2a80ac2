"""Writes hits out for the model, within a fixed size, and cites each."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from grokdesk.features.knowledge.links import link_to
from grokdesk.features.knowledge.records import Hit
from grokdesk.features.knowledge.search.rights import Scope
from grokdesk.features.knowledge.settings import Knowledge
from grokdesk.records import Citation, Person
from grokdesk.slack.markup import safe_name
from grokdesk.slack.reader import escape_headings

MAX_CHARACTERS = 20_000  # for all the hits of a search
MAX_PASSAGE_CHARACTERS = 2400
MAX_MATCH_CHARACTERS = 1400
MAX_CONTEXT_CHARACTERS = 600  # of one message beside a match
MAX_CONVERSATION_CHARACTERS = 3600
HEADING_CHARACTERS = 150  # about what one takes, with its link
MAX_NAME_CHARACTERS = 200


def to_show(hit: Hit, around: Sequence[Hit], matches: Collection[str]) -> list[Hit]:
    """As much of a hit's conversation as fits, in order. What follows often holds the answer."""

    def rank(message: Hit) -> tuple[bool | float, ...]:
        after = message.at - hit.at
        is_root = message.ts == hit.thread
        return message.id != hit.id, not is_root, message.id not in matches, after < 0, abs(after)

    room, shown = MAX_CONVERSATION_CHARACTERS, []
    for message in sorted(around, key=rank):
        size = min(len(message.text), _limit(message, matches)) + HEADING_CHARACTERS
        if size <= room:
            room -= size
            shown.append(message)
    return sorted(shown, key=lambda message: message.at)


def _limit(message: Hit, matches: Collection[str]) -> int:
    return MAX_MATCH_CHARACTERS if message.id in matches else MAX_CONTEXT_CHARACTERS


def quote(text: str, query: str, limit: int) -> str:
    """Mark every line as quoted. Of a long text, keep the part with most of the query's words."""
    text = "\n> ".join(filter(str.strip, escape_headings(text).splitlines()))
    if len(text) <= limit:
        return f"> {text}"
    words = set(re.findall(r"\w+", query.casefold()))

    def weight(start: int) -> int:
        part = text[start : start + limit].casefold()
        # One that is cut off from what follows it is of little use.
        return sum(len(word) for word in words if 0 <= part.find(word) < limit * 3 // 4)

    start = min(max(range(0, len(text), limit // 4), key=weight), len(text) - limit)
    before, after = "…" * bool(start), "…" * (start + limit < len(text))
    return f"> {before}{text[start : start + limit].rstrip()}{after}"


@dataclass
class Results:
    """One search's hits, added best first."""

    query: str
    asker: Person
    scope: Scope
    knowledge: Knowledge
    workspace_url: str
    redact: Callable[[str], str]
    matches: Collection[str]  # the ids of all its hits
    entries: list[str] = field(default_factory=list)
    citations: list[Citation] = field(default_factory=list)

    def add(self, hit: Hit, messages: Sequence[Hit]) -> bool:
        """Add a hit with its conversation. False means that there was no room."""
        entry, citations = self._conversation(hit, messages) if hit.channel else self._file(hit)
        if sum(map(len, self.entries)) + len(entry) > MAX_CHARACTERS:
            return False
        self.entries.append(entry)
        self.citations += citations
        return True

    def _file(self, hit: Hit) -> tuple[str, list[Citation]]:
        url = self.redact(link_to(hit, self.knowledge, self.workspace_url))
        path, title = self._name(hit.id), self._name(hit.title or hit.path)
        section = f', section "{self._name(hit.heading)}"' if hit.heading else ""
        changed = f"changed {datetime.fromtimestamp(hit.at, self.asker.zone):%Y-%m-%d}"
        where = f"at {url}" if url else "which has no link"
        heading = f'[Document "{title}"{section}, {changed}, file {path}, {where}]'
        words = quote(self.redact(hit.text), self.query, MAX_PASSAGE_CHARACTERS)
        label = f"{title} ({hit.source if url else path})"
        return f"{heading}\n{words}", [Citation(label, url, self._name(hit.path))]

    def _conversation(self, hit: Hit, messages: Iterable[Hit]) -> tuple[str, list[Citation]]:
        channel = self._name(str(self.scope.channels[hit.channel]))
        lines, citations = [f"[In {channel}]"], []
        for message in messages:
            url = link_to(message, self.knowledge, self.workspace_url)
            who = self._name(message.author) or "Someone"
            when = datetime.fromtimestamp(message.at, self.asker.zone)
            verb = "replied" if message.thread else "wrote"
            lines.append(f"[{who} {verb}, {when:%a %Y-%m-%d %H:%M %Z}, at {url}]")
            limit = _limit(message, self.matches)
            lines.append(quote(self.redact(message.text), self.query, limit))
            label = f"{who} in {channel}, {when:%-d %b %Y}"
            citations.append(Citation(label, url, is_context=message.id != hit.id))
        return "\n".join(lines), citations

    def _name(self, text: str) -> str:
        return safe_name(self.redact(text))[:MAX_NAME_CHARACTERS]
