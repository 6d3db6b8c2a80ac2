"""Keeps text from notifying a whole channel or group."""

import re

_OPENINGS = ("<!channel", "<!here", "<!everyone", "<!group", "<!subteam")
_PING = re.compile("|".join(_OPENINGS), re.IGNORECASE)
_PREFIXES = [opening[:end] for opening in _OPENINGS for end in range(1, len(opening))]
_UNFINISHED_PING = re.compile(rf"(?:{'|'.join(_PREFIXES)})\Z", re.IGNORECASE)
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def encodable(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot carry, with U+FFFD."""
    return _SURROGATE.sub("\ufffd", text)


def defuse(text: str) -> str:
    """Make `<!channel>` and its kin inert with a zero-width space after the `<`."""
    return _PING.sub(lambda ping: "<\u200b" + ping[0][1:], encodable(text))


class Defuser:
    """`defuse` for a stream, in which a ping may be spread over several chunks."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, chunk: str) -> str:
        """Return what is safe to show, holding back what could still become a ping."""
        text = self._held + chunk
        unfinished = _UNFINISHED_PING.search(text)
        self._held = unfinished[0] if unfinished else ""
        return defuse(text.removesuffix(self._held))

    def flush(self) -> str:
        """Return what was held back. Call it only when the text is complete."""
        held, self._held = self._held, ""
        return held
