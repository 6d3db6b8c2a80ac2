"""The result of reading a file: its text, and notes on what was left out."""

from collections.abc import Iterable
from dataclasses import dataclass

# What an Office file can hold that is not text, by the folder that it is kept in.
_NOT_TEXT = {
    "media": "pictures",
    "charts": "charts",
    "diagrams": "diagrams",
    "embeddings": "embedded files",
}


@dataclass(frozen=True)
class Document:
    text: str
    notes: tuple[str, ...] = ()  # a sentence for each thing that the text lacks
    title: str = ""  # a web page's own


def left_out(things: Iterable[str]) -> tuple[str, ...]:
    """A note that lists these things, or no note if there are none."""
    listed = ", ".join(dict.fromkeys(things))
    return (f"Left out: {listed}.",) if listed else ()


def not_text(parts: Iterable[str]) -> list[str]:
    """The kinds of thing among an Office file's parts that no reader turns into text."""
    folders = {folder for part in parts if part[-1:] != "/" for folder in part.split("/")[:-1]}
    return [thing for folder, thing in _NOT_TEXT.items() if folder in folders]
