"""Takes known secrets out of text before it is shown, sent or stored."""

import html
import json
import re
from collections.abc import Iterable, Mapping
from os import fsencode
from urllib.parse import quote, quote_plus, unquote

MASK = "[redacted]"
SECRET_NAME = re.compile(r"((^|_|API)KEY|TOKEN|SECRET|PASSWORD)S?(_|$)", re.IGNORECASE)
URL_PASSWORD = re.compile(r"://[^/:\s]*:([^/\s]+)@|[?&]password=([^&\s]+)")

# Masking a shorter value would spoil ordinary words and numbers, and so give the value away.
SHORTEST_GUESSED = 8
SHORTEST_DECLARED = 4
# A shorter one can also be part of a file's structure, such as an offset or a name in a PDF.
SHORTEST_IN_BINARY = 12


class Secrets:
    """The secrets among some variables. Once known, a secret is never forgotten."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._masks: dict[str, str] = {}
        for name, value in variables.items():
            if SECRET_NAME.search(name) and len(value.strip()) >= SHORTEST_GUESSED:
                self.add([value])
            for match in URL_PASSWORD.finditer(value):
                password = match[1] or match[2]
                if len(password) >= SHORTEST_GUESSED:
                    self.add([password, unquote(password)])
                else:
                    self._learn({match[0]: match[0].replace(password, MASK)})

    def add(self, values: Iterable[str]) -> None:
        """Treat these values as secret, whatever their variables are called."""
        for value in map(str.strip, values):
            if len(value) >= SHORTEST_DECLARED:
                self._learn(dict.fromkeys(_spellings(value), MASK))

    def redact(self, text: str) -> str:
        for spelling, mask in self._masks.items():
            text = text.replace(spelling, mask)
        return text

    def redact_file(self, content: bytes) -> bytes:
        try:
            return self.redact(content.decode()).encode()
        except UnicodeDecodeError:
            for spelling, mask in self._masks.items():
                if len(spelling) >= SHORTEST_IN_BINARY:
                    content = content.replace(fsencode(spelling), fsencode(mask))
            return content

    def _learn(self, masks: dict[str, str]) -> None:
        # Longest first, so that a secret which contains another goes whole.
        known = self._masks | masks
        self._masks = {text: known[text] for text in sorted(known, key=len, reverse=True)}


def _spellings(value: str) -> set[str]:
    encoded = value.encode(errors="surrogateescape")
    return {
        value,
        repr(value)[1:-1],
        html.escape(value),
        html.escape(value, quote=False),  # as Slack sends it
        json.dumps(value)[1:-1],
        json.dumps(value, ensure_ascii=False)[1:-1],
        quote(encoded),
        quote(encoded, safe=""),
        quote_plus(encoded),
    }
