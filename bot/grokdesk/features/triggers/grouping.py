"""Tells which alerts are repeats: alike but for their numbers, ids and times."""

import re
import unicodedata

from grokdesk.text import digest

MAX_CHARACTERS = 40_000  # Slack's longest message

_IDS = re.compile(
    r"""\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b  # a UUID, of which a part may have no digit
      | \b[0-9a-f]{6,64}\b  # a hash
      | -[b-df-hj-np-tv-z0-9]{5}\b  # the random end of a Kubernetes pod's name""",
    re.VERBOSE,
)
_SEVERITY = re.compile(r"\b(?:p|sev|severity|priority)[\W_]{0,4}([0-5])\b")
_TOKEN = re.compile(r"[a-z0-9]+|[^\W\d_]+|[^\w\s]")  # some scripts have no spaces
_NUMBERED = re.compile(r"(\D{1,12})\d{1,5}")  # such as web01, which is not db01
_TIME = re.compile(
    r"(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?|[ap]m|[mµn]?s|[mhd]"
    r"|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?|(sec|second|min|minute|hour|day)s?"
)


def fingerprint(text: str, person: str = "") -> str:
    """A digest that repeats share. Only its author can repeat a person's message, word for word."""
    text = text[:MAX_CHARACTERS].casefold()
    words = [person, *text.split()] if person else _lasting_words(text)
    return digest(" ".join(words), 32)


def _lasting_words(text: str) -> list[str]:
    words = _SEVERITY.findall(text)  # an alert that has become worse is news
    for token in _TOKEN.findall(_IDS.sub(" ", text)):
        if numbered := _NUMBERED.fullmatch(token):
            token = numbered[1]
        is_emoji = unicodedata.category(token[0]) == "So"  # it may be all that says "resolved"
        if is_emoji or (token.isalpha() and not _TIME.fullmatch(token)):
            words.append(token)
    return words
