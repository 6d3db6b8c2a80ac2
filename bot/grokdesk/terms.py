"""Turns text in any script into terms, in the same way for what is stored and what is asked.

The knowledge index keeps its entries' terms, so a change here needs a migration that indexes them
again.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, pairwise

import Stemmer

MAX_WORD_CHARS = 80
MAX_QUERY_TERMS = 64
PREFIX_CHARS = 5
PREFIX_WEIGHT = 0.7
SYLLABLE_WEIGHT = 0.5

# Scripts that put no spaces between words, or join particles to them.
_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_UNSPACED = (
    f"{_HAN}\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3"  # and kana and Hangul
    "\u0e01-\u0eff\u1000-\u1049\u1050-\u109f\u1780-\u17d3"  # Thai, Lao, Burmese and Khmer
)
_UNSPACED_RUN = re.compile(f"([{_UNSPACED}]+)")
_SYLLABLE = re.compile(f"[{_HAN}\uac00-\ud7a3]")  # which can be a word by itself
# Accents, the optional vowels of Hebrew and Arabic, and characters that do not show.
_IGNORED = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670\xad\u200c\u200d\ufe00-\ufe0f]"
)
_PLAIN_LETTERS = str.maketrans(
    dict(zip("łøđðħı\u2019", "loddhi'", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
)
_JOINER = re.compile(r"[-_.'/:@]+")
_LETTERS_OR_DIGITS = re.compile(r"\d+|\D+")
_VERSION = re.compile(r"\d+(?:\.\d+)+")
_STEMMERS = {"LATIN": "english", "CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic"}
_STOP_WORDS = """a about all also am an and any anybody anyone are as at be been being but by can
    could did do does doing for from get had has have he hello her here hi him his how i if in into
    is it its just know me my no not of on or our please she should so some someone than that the
    their them then there these they this those to us was we were what when where which who whom why
    will with would you your s t m d ll re ve"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


def fold(text: str) -> str:
    """Drop the differences of case, width and accents."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKC", text).casefold())
    return unicodedata.normalize("NFC", _IGNORED.sub("", decomposed)).translate(_PLAIN_LETTERS)


def terms(text: str) -> list[str]:
    """A text's terms, with repeats. None has a space in it."""
    return list(chain.from_iterable(map(_word_terms, _words(text))))


def stems(text: str) -> set[str]:
    """A text's terms, less the beginnings of words and the identifiers that are kept whole."""
    return {term for term in terms(text) if term[-1] != "*" and "_" not in term}


@dataclass(frozen=True)
class QueryTerm:
    """A term of a query."""

    term: str
    weight: float
    unless: str = ""  # it counts only in the entries that lack this earlier term


def query_terms(text: str) -> list[QueryTerm]:
    """A query's terms. Stop words, such as "the", are kept only if there are no others."""
    found = terms(text)
    wanted = {term: _query_term(term, previous) for previous, term in pairwise(["", *found])}
    stop_terms = _stop_terms()
    telling = [each for each in wanted.values() if (each.unless or each.term) not in stop_terms]
    return (telling or list(wanted.values()))[:MAX_QUERY_TERMS]


def phrases(terms: Iterable[str]) -> set[tuple[str, str]]:
    """The pairs of terms that follow each other, if words such as "the" are passed over."""
    stop_terms = _stop_terms()
    return set(pairwise(term for term in terms if term[-1] != "*" and term not in stop_terms))


def _query_term(term: str, previous: str) -> QueryTerm:
    if term.endswith("*"):
        return QueryTerm(term, PREFIX_WEIGHT, unless=previous)
    return QueryTerm(term, SYLLABLE_WEIGHT if _SYLLABLE.fullmatch(term) else 1)


@cache
def _stop_terms() -> frozenset[str]:
    return frozenset(terms(_STOP_WORDS))


def _words(text: str) -> list[str]:
    folded = fold(text)
    return _word_pattern().findall(folded if text.isascii() else _UNSPACED_RUN.sub(r" \1 ", folded))


@cache
def _word_pattern() -> re.Pattern[str]:
    # To `re`, the vowel signs of scripts such as Devanagari are no part of a word.
    marks = "".join(c for c in map(chr, range(0x700, 0x2000)) if unicodedata.category(c)[0] == "M")
    word = rf"[\w{marks}]+"
    return re.compile(rf"{word}(?:[-.'/:@]{word})*")


def _word_terms(word: str) -> tuple[str, ...]:
    return _cached_terms(word) if len(word) <= MAX_WORD_CHARS else _split(word)


def _split(word: str) -> tuple[str, ...]:
    if _UNSPACED_RUN.match(word):
        pairs = [word[i : i + 2] for i in range(len(word) - 1)]
        return (*pairs, *_SYLLABLE.findall(word)) or (word,)
    parts = [part[:MAX_WORD_CHARS] for part in _JOINER.split(word) if part]
    found = [term for part in parts for term in _part_terms(part)]
    if len(parts) > 1 and "'" not in word:  # an identifier, which is also kept whole
        whole = "_".join(parts)[:MAX_WORD_CHARS]
        versions = (each.replace(".", "_")[:MAX_WORD_CHARS] for each in _VERSION.findall(word))
        found += dict.fromkeys([whole, *versions])
    return tuple(found)


_cached_terms = lru_cache(50_000)(_split)


def _part_terms(part: str) -> list[str]:
    if len(pieces := _LETTERS_OR_DIGITS.findall(part)) > 1:  # such as err809
        return [part, *(piece for piece in pieces if len(piece) > 2)]
    if part.isdigit():
        return [part]
    language = _STEMMERS.get(unicodedata.name(part[0], "").partition(" ")[0])
    # A stemmer may not be shared between threads, and is cheap to make.
    stem = Stemmer.Stemmer(language, 0).stemWord(part) or part if language else part
    # A word's beginning stands in for its stem in the languages that get no stemmer.
    return [stem, f"{part[:PREFIX_CHARS]}*"] if len(part) >= PREFIX_CHARS else [stem]
