"""Ranks tools by how well their names and descriptions match a few plain words."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from grokdesk.declare import Action
from grokdesk.terms import stems

NAME_WEIGHT, SUMMARY_WEIGHT, REST_WEIGHT = 3.0, 1.5, 0.5
SYNONYM_WEIGHT = 0.6
SHORT_NAME_BONUS = 0.5  # for a name that says nothing besides what was asked for
MIN_SHARE_OF_BEST = 0.4
CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
FILLER = "a an and are can do for from i in is it me of on or please that the this to tool with"
SYNONYMS = (
    "create add new make file open raise write post",
    "search find query look lookup list",
    "get read fetch show view retrieve list",
    "update edit change modify set rename",
    "delete remove erase archive",
    "close resolve transition finish",
    "issue ticket bug task",
    "page document doc note",
    "comment reply",
    "user person people member",
    "repository repo",
    "pr pull",
)


def ranked(query: str, actions: Sequence[Action]) -> list[Action]:
    """The actions that match, best first. A query that names servers gets only their tools."""
    asked = stems(query) - stems(FILLER)
    if named := {s for s in {each.server for each in actions} if s and stems(s) <= stems(query)}:
        rest = asked.difference(*map(stems, named))
        theirs = [each for each in actions if each.server in named]
        # A label such as "tickets" is also a word, which tells that server's tools apart.
        return _by_words(asked, theirs, required=rest) or theirs
    return _by_words(asked, actions)


def _by_words(
    asked: set[str], actions: Sequence[Action], required: set[str] | None = None
) -> list[Action]:
    """Each word counts by its rarity and by where it stands. One of `required` must match."""
    fields = [_fields(each.name.removeprefix(each.server), each.description) for each in actions]
    synonyms = [stems(group) for group in SYNONYMS]
    scores = Counter[int]()
    eligible, understood = set[int](), set(asked)
    for word in sorted(asked):
        alike = {each for group in synonyms if word in group for each in group}
        understood |= alike
        strengths = {
            n: strength
            for n, (_, weights) in enumerate(fields)
            if (strength := _strength(word, alike, weights))
        }
        rarity = math.log(1 + len(actions) / (len(strengths) or 1))
        scores.update({n: strength * rarity for n, strength in strengths.items()})
        if required is None or word in required:
            eligible.update(strengths)

    def score(n: int) -> float:
        name = fields[n][0]
        return scores[n] * (1 + SHORT_NAME_BONUS * len(name & understood) / (len(name) or 1))

    best = sorted(sorted(eligible), key=score, reverse=True)
    return [actions[n] for n in best if score(n) >= MIN_SHARE_OF_BEST * score(best[0])]


def _strength(word: str, alike: set[str], weights: dict[str, float]) -> float:
    similar = max((weights.get(each, 0) for each in alike), default=0)
    return max(weights.get(word, 0), SYNONYM_WEIGHT * similar)


@lru_cache(maxsize=2048)
def _fields(name: str, description: str) -> tuple[set[str], dict[str, float]]:
    """The stems of a tool's name, and the weight of every stem that it has."""
    in_name = stems(CAMEL_HUMP.sub(" ", name))
    summary = re.split(r"\n|\. ", description, maxsplit=1)[0]
    weights = dict.fromkeys(stems(description), REST_WEIGHT)
    weights |= dict.fromkeys(stems(summary), SUMMARY_WEIGHT)
    return in_name, weights | dict.fromkeys(in_name, NAME_WEIGHT)
