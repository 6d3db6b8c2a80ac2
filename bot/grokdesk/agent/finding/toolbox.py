"""Divides the actions that a person may use into those shown to the model and those it finds."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from grokdesk.agent.store.loaded import MAX_LOADED
from grokdesk.config import Manifest, ManifestFile
from grokdesk.declare import Action, Catalog
from grokdesk.policy import PolicyContext, Run, decide

FIND_TOOLS = "find_tools"
MAX_FUNCTIONS = 128  # in one request to xAI
MAX_SHOWN = 20  # servers' tools. Past either limit, all of them must be found
MAX_SHOWN_CHARACTERS = 20_000
MAX_PURPOSE_CHARACTERS = 80
MAX_CACHED_LISTINGS = 128
OTHERS = "other actions"  # those of no server, for which a request has no room
NAME = re.compile(r"[A-Za-z0-9_]+")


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
        return sorted((each for group in self.hidden for each in group.actions), key=_name)

    def pick(self, names: Iterable[str]) -> list[Action]:
        """The hidden actions that have these names, in the names' order."""
        unique = dict.fromkeys(names)
        return [g.by_name[name] for name in unique for g in self.hidden if name in g.by_name]

    def named_in(self, text: str) -> list[Action]:
        return self.pick(word for word in NAME.findall(text) if "_" in word)


class Toolbox:
    def __init__(self, manifest_file: ManifestFile, actions: Catalog) -> None:
        self._manifest_file = manifest_file
        self._actions = actions
        self._manifest: Manifest | None = None
        self._revision = -1
        self._own: list[Action] = []  # of no server
        self._shared: list[Group] = []
        # By each listing's id, which cannot be reused while the listing is held here.
        self._personal: dict[int, tuple[Mapping[str, Action], list[Group]]] = {}

    async def select(self, context: PolicyContext) -> Selection:
        """Takes one decision for each group of a server's tools, however many it has."""
        personal = self._actions.personal
        listings = (await personal(context.person.id)).maps if personal else []
        manifest = self._refresh()

        def may_run(action: Action) -> bool:
            return decide(manifest, context, Run(action)).allowed

        own = list(filter(may_run, self._own))
        groups = [*self._shared, *(g for each in listings for g in self._groups(manifest, each))]
        if context.mandate:
            listed = Selection((), groups).pick(sorted(context.mandate.actions))
            ways_in = [group for group in groups if group.actions[0].needs_no_rule]
            groups = [*ways_in, *(Group([each]) for each in listed if not each.needs_no_rule)]
        groups = [group for group in groups if may_run(group.actions[0])]
        count = sum(len(group.actions) for group in groups)
        is_few = count <= MAX_SHOWN and sum(g.size for g in groups) <= MAX_SHOWN_CHARACTERS
        if (is_few or context.mandate) and len(own) + count <= MAX_FUNCTIONS:
            return Selection(sorted([*own, *(a for g in groups for a in g.actions)], key=_name))
        room = MAX_FUNCTIONS - MAX_LOADED - 1
        own.sort(key=lambda each: not (each.tool or each.origin_only or each.describe))
        others = [Group(own[room:])] if own[room:] else []
        return Selection(sorted(own[:room], key=_name), [*groups, *others])

    def _refresh(self) -> Manifest:
        """Group the actions again if they, or the manifest, have changed."""
        manifest = self._manifest_file.current
        if manifest is not self._manifest or self._actions.revision != self._revision:
            self._manifest, self._revision = manifest, self._actions.revision
            actions = sorted(self._actions.values(), key=_name)
            self._own = [each for each in actions if not each.server and each.name != FIND_TOOLS]
            self._shared = _grouped(manifest, (each for each in actions if each.server))
            self._personal.clear()
        return manifest

    def _groups(self, manifest: Manifest, listing: Mapping[str, Action]) -> list[Group]:
        if (known := self._personal.pop(id(listing), None)) is None:
            unshadowed = (each for each in listing.values() if each.name not in self._actions)
            known = listing, _grouped(manifest, unshadowed)
        self._personal[id(listing)] = known
        if len(self._personal) > MAX_CACHED_LISTINGS:
            del self._personal[next(iter(self._personal))]
        return known[1]


def _grouped(manifest: Manifest, actions: Iterable[Action]) -> list[Group]:
    alike = defaultdict(list)
    for action in actions:
        alike[_what_policy_sees(manifest, action)].append(action)
    return list(map(Group, alike.values()))


def _what_policy_sees(manifest: Manifest, action: Action) -> tuple[object, ...]:
    traits = action.private, action.attended_only, action.origin_only, action.needs_no_rule
    rule = manifest.actions.get(action.name)
    # Approval rules that do not fit a tool's own schema close it.
    alone = rule and rule.approval_rules and action.name
    limits = rule and (rule.enabled, repr(rule.users), repr(rule.channels), alone or "")
    return action.server, action.personal, traits, limits


def _name(action: Action) -> str:
    return action.name
