"""Which way each character of a paragraph runs, by Unicode's bidirectional algorithm."""

from typing import Any
from unicodedata import bidirectional

from bidi import algorithm

_IMPLICIT = {"L", "R", "AL", "EN", "ES", "ET", "AN", "CS", "NSM", "WS", "ON"}
_STRONG = {"L": "L", "R": "R", "EN": "R", "AN": "R"}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
MAX_OPEN_BRACKETS = 63  # Unicode's limit


def levels(text: str, rtl: bool) -> list[int]:
    """Each character's level, which is odd for right to left. Overrides are not obeyed."""
    if text.isascii() or {"R", "AL", "AN"}.isdisjoint(map(bidirectional, text)):
        return [0] * len(text)
    # The library drops other kinds of character, so an accent stands in for each.
    text = "".join(letter if bidirectional(letter) in _IMPLICIT else "\u0300" for letter in text)
    state = algorithm.get_empty_storage() | {"base_level": int(rtl), "base_dir": "LR"[rtl]}
    algorithm.get_embedding_levels(text, state)
    algorithm.explicit_embed_and_overrides(state, False)
    algorithm.resolve_weak_types(state, False)
    _resolve_brackets(text, state["chars"], "LR"[rtl])
    algorithm.resolve_neutral_types(state, False)
    algorithm.resolve_implicit_levels(state, False)
    return [letter["level"] for letter in state["chars"]]


def _resolve_brackets(text: str, letters: list[dict[str, Any]], base: str) -> None:
    """Give both brackets of a pair one direction. This is rule N0, which the library lacks."""
    for start, end in _pairs(text):
        if inside := {_STRONG.get(each["type"]) for each in letters[start:end]} - {None}:
            earlier = (_STRONG.get(letters[at]["type"]) for at in reversed(range(start)))
            kind = base if base in inside else next(filter(None, earlier), base)
            letters[start]["type"] = letters[end]["type"] = kind


def _pairs(text: str) -> list[tuple[int, int]]:
    pairs: list[tuple[int, int]] = []
    opened: list[int] = []
    for at, letter in enumerate(text):
        if letter in _CLOSERS:
            if len(opened) == MAX_OPEN_BRACKETS:
                break
            opened.append(at)
        elif starts := [start for start in opened if _CLOSERS[text[start]] == letter]:
            pairs.append((starts[-1], at))
            del opened[opened.index(starts[-1]) :]
    return sorted(pairs)
