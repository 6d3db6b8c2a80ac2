"""Small operations on text that several layers need."""

import hashlib


def truncate(text: str, limit: int) -> str:
    """Cut text to at most `limit` characters, the last of which is then an ellipsis."""
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as "1 file" or "1,200 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def digest(text: str, length: int = 64) -> str:
    """The first `length` hex digits of a text's SHA-256. These are stored, so must not change."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]
