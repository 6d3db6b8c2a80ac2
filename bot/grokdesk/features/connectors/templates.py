"""Fills a declared URL and body with arguments, escaped so that they stay data."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlencode

from yarl import URL

from grokdesk.errors import ActionError
from grokdesk.features.connectors.settings import Http
from grokdesk.mcp_client.settings import PLACEHOLDER, URL_PARTS
from grokdesk.records import Json

HIDDEN = "(a saved setting)"
SAFE_CHARACTERS = "/%:@!$&'()*+,;=?"
# Encoding is not enough for these: proxies and servers decode a path and then resolve it.
PATH_TRAVERSAL = re.compile(r"\A[.\s]*(;|\Z)|[/\\\x00-\x1f]|%[0-9A-Fa-f]{2}")


def url_for(http: Http, arguments: Json) -> URL:
    if not (parts := URL_PARTS.fullmatch(http.url)):
        raise ActionError("This action's URL is not set.")
    pieces = PLACEHOLDER.split(parts["path"] or "/")  # text, name, text, name, ..., text
    path = "".join(
        _segment(piece, arguments[piece]) if index % 2 else quote(piece, SAFE_CHARACTERS)
        for index, piece in enumerate(pieces)
    )
    fixed = quote(parts["query"] or "", SAFE_CHARACTERS)
    query = "&".join(filter(None, [fixed, urlencode(list(_pairs(http.query, arguments)))]))
    # Unless it is told that they are encoded, yarl decodes some escapes and resolves dots.
    return URL(f"{URL(parts['origin'])}{path}?{query}", encoded=True)


def without_variables(written: Any) -> Any:
    """A template as written, with words in place of each `${NAME}`, for a card.

    A card never starts from the expanded URL: once normalised, a secret could escape its mask.
    """
    return json.loads(re.sub(r"\$\{\w+\}", HIDDEN, json.dumps(written)))


def fill_path(url: str, arguments: Json) -> str:
    return PLACEHOLDER.sub(lambda match: _segment(match[1], arguments[match[1]]), url)


def fill_template(template: Any, arguments: Json) -> Any:
    """The template with its arguments, and without the entries whose argument was not given."""
    match template:
        case str() if whole := PLACEHOLDER.fullmatch(template):
            return arguments[whole[1]]
        case str():
            return PLACEHOLDER.sub(lambda match: _text(arguments[match[1]]), template)
        case list():
            return [
                fill_template(part, arguments) for part in template if _is_given(part, arguments)
            ]
        case dict():
            given = {key: part for key, part in template.items() if _is_given(part, arguments)}
            return {key: fill_template(part, arguments) for key, part in given.items()}
    return template


def _is_given(template: Any, arguments: Json) -> bool:
    whole = isinstance(template, str) and PLACEHOLDER.fullmatch(template)
    return not whole or whole[1] in arguments


def _pairs(query: Json, arguments: Json) -> Iterator[tuple[str, str]]:
    for key, value in fill_template(query, arguments).items():
        for each in value if isinstance(value, list) else [value]:
            if each is not None:
                yield key, _text(each)


def _segment(name: str, value: Any) -> str:
    if not isinstance(value, str | int | float) or PATH_TRAVERSAL.search(_text(value)):
        raise ActionError(
            f"Bad arguments. {name} must be one part of a path: not empty or only dots, "
            "and with no slash, control character or %-escape."
        )
    return quote(_text(value), safe="")


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
