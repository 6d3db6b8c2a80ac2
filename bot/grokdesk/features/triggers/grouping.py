"""Tells which alerts are repeats: alike but for their measurements, counts, times and random ids.

A number that is part of a name counts, so db-01 is not db-02. In doubt, an alert is not a repeat.
"""

import re
import unicodedata

from grokdesk.text import digest

MAX_CHARACTERS = 40_000  # Slack's longest message

_MONTH = (
    r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_TIME_WORD = (
    rf"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|{_MONTH}"
    r"|[ap]m|[mµn]?s|[mhd]|(?:sec|second|min|minute|hour|day)s?"
)
_K8S = "[bcdfghjklmnpqrstvwxz24-9]"  # what Kubernetes makes a pod's name unique with
_NOISE = re.compile(
    rf"""\\[nrt]  # as JSON writes white space
      | \b[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}\b  # a UUID
      | -{_K8S}{{6,10}}-{_K8S}{{5}}\b | -(?![a-z]*\d+\b){_K8S}{{5}}\b  # a pod's name ends so
      | (?<!\bi-)(?<!\bcve-\d{{4}}-)\b
        (?!(?:[a-f]+0|[a-f]{{2}})\d+\b)[0-9a-f]{{7,64}}\b  # a hash, but not db12345
      | (?<!\d)\d{{4}}[-_]\d\d[-_]\d\d(?:t\d+)?(?!\d) | \b\d\d?-(?:{_MONTH})-\d+  # a date
      | (?<![\d.])\d+(?:\.\d+)?% | (?<![\w-])x\d+\b  # a share, or a count such as x3
      | \b(?:attempt|retry|try)[ _-]?\#?\d+""",
    re.VERBOSE,
)
_NUMBERED_THINGS = (
    "node|host|server|shard|replica|partition|broker|worker|rack|ticket|issue|order|invoice|http"
)
# Names that are not a word with a number attached.
_NAME = re.compile(
    rf"""(?<![\d.])\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?!\.?\d)  # IPv4
      | (?<![\w:])(?:(?:[0-9a-f]{{1,4}}:){{7}}|(?:[0-9a-f]{{1,4}}:){{1,6}}:(?:\w{{1,4}}:){{0,5}})
        [0-9a-f]{{1,4}}\b  # IPv6
      | \bi-[0-9a-f]{{8,17}}\b | \bcve-\d{{4}}-\d+
      | \bport[ :=]{{1,2}}\d{{1,4}}\b  # a longer one is a client's, and random
      | \#\d{{1,6}}\b
      | \b(?:{_NUMBERED_THINGS})[ :="']{{1,4}}\d{{1,6}}\b(?![.:]\d|\ (?:{_TIME_WORD})\b)
      | \b(?:p|sev|severity|priority)[\W_]{{0,4}}[0-5]\b  # an alert that has become worse is news
    """,
    re.VERBOSE,
)
# Some scripts lack spaces, so in those only a hyphen makes a number part of a word.
_TOKEN = re.compile(r"[a-z0-9]+(?:[-_.][a-z0-9]+)*|[^\W\d_]+(?:-\d+)?|[^\w\s]")
_NUMBERED_WORD = re.compile(r"[a-z]+\d{1,8}[a-z]{0,2}|(?:[a-z]+\d{1,3}){2,3}")  # web01, k8s01
_NUMBER_IN_NAME = re.compile(r"\d{1,6}|\d{1,2}[abcef]")  # of db-01, or us-east-1a
_TIME = re.compile(_TIME_WORD)


def fingerprint(text: str, person: str = "") -> str:
    """A digest that repeats share. Only its author can repeat a person's message, word for word."""
    text = text[:MAX_CHARACTERS].casefold()
    words = [person, *text.split()] if person else _identifying_words(text)
    return digest(" ".join(words), 32)


def _identifying_words(text: str) -> list[str]:
    text = _NOISE.sub(" ", text)
    words: list[str] = _NAME.findall(text)
    for token in _TOKEN.findall(text):
        is_in_name = False
        for part in re.split("[-_.]", token):
            is_in_name = _is_word(part) or (is_in_name and bool(_NUMBER_IN_NAME.fullmatch(part)))
            if is_in_name and not _TIME.fullmatch(part):
                words.append(part)
    return words


def _is_word(part: str) -> bool:
    is_emoji = len(part) == 1 and unicodedata.category(part) == "So"  # it may mean "resolved"
    return part.isalpha() or is_emoji or bool(_NUMBERED_WORD.fullmatch(part))
