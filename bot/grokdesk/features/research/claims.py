"""Reads claims from what the model wrote. A claim keeps its sources only if all were returned."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from grokdesk.declare.schema import schema_of
from grokdesk.features.research.records import Claim, Section, WebStep, WriteUp
from grokdesk.links import urls_in
from grokdesk.records import Citation, Function, Item, encodable

MAX_CLAIMS = 80  # from one web question
MAX_LINE_CHARACTERS = 4000
MAX_HEADING_CHARACTERS = 80

_LINK = re.compile(r"\[((?:[^\[\]]|\[\d+\])*+)\]\((?:[^()\s]|\([^()\s]*+\))++\)")
_CITED_AT_END = re.compile(rf"(?:[\s,;(]*+(?:{_LINK.pattern}|<?https?://\S++)[).]*+)++\s*+$")
_MARKER = re.compile(r"^(?:[-+*>#•]+\s+|\d{1,3}[.)]\s+|`{3,}|~{3,})+|\s*+\[\d+\]")


class WrittenClaim(BaseModel):
    text: str = Field(description="One statement, in plain words, with no links or numbers in [].")
    sources: list[int] = Field([], description="The numbers of the sources that support it.")


class WrittenSection(BaseModel):
    heading: str = Field(description="Its topic, in a few words. Not a statement.")
    claims: list[WrittenClaim]


class Written(BaseModel):
    answer: list[WrittenClaim] = Field(description="The short answer, in one to five claims.")
    sections: list[WrittenSection] = []


WRITE_REPORT = Function("write_report", "Hand in the report.", schema_of(Written))


def web_claims(answer: Item) -> tuple[Claim, ...]:
    """A claim for each line of a web step's answer, checked against the pages that it returned."""
    returned = {_page(url): url for url in answer.sources if urls_in(url) >= {url}}
    claims = []
    for whole_line in answer.text.splitlines():
        line = " ".join(whole_line.split())[:MAX_LINE_CHARACTERS]
        text = plain(_CITED_AT_END.sub("", line))
        if line.startswith("#") or not re.search(r"\w", text):
            continue
        urls = [returned.get(_page(url), "") for url in sorted(urls_in(line), key=line.find)]
        sources = [Citation(_host(url), url) for url in dict.fromkeys(urls)] if all(urls) else []
        claims.append(Claim(text, tuple(sources)))
    return tuple(claims[:MAX_CLAIMS])


def parse_write_up(arguments: str, sources: Sequence[Citation]) -> WriteUp:
    """Read a call to `write_report`, whose sources are numbered from 1. Raises ValueError."""

    def checked(claims: Iterable[WrittenClaim]) -> tuple[Claim, ...]:
        return tuple(Claim(plain(c.text), cited(c.sources)) for c in claims if plain(c.text))

    def cited(numbers: Sequence[int]) -> tuple[Citation, ...]:
        if not all(1 <= number <= len(sources) for number in numbers):
            return ()
        return tuple(sources[number - 1] for number in dict.fromkeys(numbers))

    written = Written.model_validate_json(arguments)
    sections = (
        Section(plain(each.heading)[:MAX_HEADING_CHARACTERS], checked(each.claims))
        for each in written.sections
    )
    return WriteUp(checked(written.answer), tuple(sections))


def sources_of(claims: Iterable[Claim]) -> list[Citation]:
    """In the order of their first use."""
    return list(dict.fromkeys(source for claim in claims for source in claim.sources))


def claims_of(parts: Iterable[WebStep | Section]) -> list[Claim]:
    return [claim for part in parts for claim in part.claims]


def plain(text: str) -> str:
    """One line, without links or anything that could pass for a citation."""
    line = " ".join(encodable(text).split())[:MAX_LINE_CHARACTERS]
    return _MARKER.sub("", _LINK.sub(r"\1", line)).strip()


def _page(url: str) -> str:
    return url.partition("#")[0].removesuffix("/")


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or "A page"
    except ValueError:
        return "A page"
