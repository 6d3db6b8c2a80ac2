"""The actions that a person may use: those shown to the model, and those that it must find."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

from grokdesk.declare import Action

FIND_TOOLS = "find_tools"
MAX_PURPOSE_CHARACTERS = 80
OTHERS = "other actions"  # those of no server, for which a request has no room
NAME = re.compile(r"[A-Za-z0-9_]+")

name_of = attrgetter("name")


def size_of(action: Action) -> int:
    return len(action.name) + len(action.description) + len(action.function.schema)


@dataclass
class Group:
    """Actions that policy treats alike, so that one decision stands for all of them."""

    actions: Sequence[Action]

    @cached_property
    def size(self) -> int:
        return sum(map(size_of, self.actions))

    @cached_property
    def by_name(self) -> dict[str, Action]:
        return {each.name: each for each in self.actions}

    @property
    def title(self) -> str:
        first = self.actions[0]
        purpose = " ".join(first.server_purpose.split())[:MAX_PURPOSE_CHARACTERS]
        return f"{first.server} ({purpose})" if purpose else first.server or OTHERS


@dataclass(frozen=True)
class Selection:
    """What one person may use in one place."""

    shown: Sequence[Action]
    hidden: Sequence[Group] = ()

    def findable(self) -> list[Action]:
        return sorted((each for group in self.hidden for each in group.actions), key=name_of)

    def pick(self, names: Iterable[str]) -> list[Action]:
        """The hidden actions that have these names, in the names' order."""
        unique = dict.fromkeys(names)
        return [g.by_name[name] for name in unique for g in self.hidden if name in g.by_name]

    def named_in(self, text: str) -> list[Action]:
        return self.pick(word for word in NAME.findall(text) if "_" in word)
