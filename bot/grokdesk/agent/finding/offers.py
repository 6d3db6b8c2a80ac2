"""What the model is offered, for one person in one place."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import structlog

from grokdesk.agent.access import Access
from grokdesk.agent.finding.selection import FIND_TOOLS, Group, Selection, name_of, size_of
from grokdesk.agent.playbooks import OPEN_PLAYBOOK
from grokdesk.agent.store.loaded import MAX_LOADED, LoadedTools
from grokdesk.config import Manifest, ManifestFile
from grokdesk.declare import Action, Catalog, Offer
from grokdesk.policy import PRIVATE_TOOLS, PolicyContext, Run, UseTool, decide, openable_tools
from grokdesk.records import Function, Request, ServerTool

MAX_FUNCTIONS = 128  # in one request to xAI
MAX_SHOWN = 20  # servers' tools. Past either limit, all of them must be found
MAX_SHOWN_CHARACTERS = 20_000
MAX_CACHED_LISTINGS = 128
DESCRIBE_SECONDS = 2

log = structlog.get_logger()


@dataclass
class Offers:
    """Lists the actions and server tools that the model may use for one person in one place."""

    manifest_file: ManifestFile
    actions: Catalog
    access: Access

    def __post_init__(self) -> None:
        self._manifest: Manifest | None = None
        self._revision = -1
        self._own: list[Action] = []  # of no server
        self._shared: list[Group] = []
        # By each listing's id, which cannot be reused while the listing is held here.
        self._personal: dict[int, tuple[Mapping[str, Action], list[Group]]] = {}
        self._without_playbook = cache(_without_playbook)

    def tools(self, context: PolicyContext) -> tuple[ServerTool, ...]:
        tools = self.manifest_file.current.for_channel(context.channel).tools
        return tuple(
            tools.offer(name)
            for name in tools.rules()
            if self.access.decide(context, UseTool(name)).allowed
        )

    async def select(self, context: PolicyContext) -> Selection:
        """Takes one decision for each group of a server's tools, however many it has."""
        # A private action is offered beside guests too, so that its refusal can say where to ask.
        context, personal = replace(context, guests_present=False), self.actions.personal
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
            return Selection(sorted([*own, *(a for g in groups for a in g.actions)], key=name_of))
        room = MAX_FUNCTIONS - MAX_LOADED - 1
        own.sort(key=lambda each: not (each.tool or each.origin_only or each.describe))
        others = [Group(own[room:])] if own[room:] else []
        return Selection(sorted(own[:room], key=name_of), [*groups, *others])

    async def functions(
        self, context: PolicyContext, selection: Selection, loaded: Sequence[str]
    ) -> tuple[Function, ...]:
        """What is always shown, then the way to find the rest, then what the thread has loaded."""
        functions = await self._described(context, selection.shown)
        if selection.hidden:
            finder = self.actions[FIND_TOOLS].function
            servers = ", ".join(sorted({group.title for group in selection.hidden}))
            functions.append(finder.described(f"{finder.description} {servers}"))
            functions += await self._described(context, selection.pick(loaded))
        return tuple(functions)

    async def offered(self, context: PolicyContext, actions: Sequence[Action]) -> list[Action]:
        """The actions that their own `describe` hooks do not hide."""
        names = {function.name for function in await self._described(context, actions)}
        return [each for each in actions if each.name in names]

    async def load(self, request: Request, actions: Sequence[Action]) -> tuple[str, ...]:
        """Load hidden actions into a thread. Returns the names of all that it now has."""
        sizes = {each.name: size_of(each) for each in actions}
        return await LoadedTools(self.access.db).add(request, sizes)

    def _refresh(self) -> Manifest:
        """Group the actions again if they, or the manifest, have changed."""
        manifest = self.manifest_file.current
        if manifest is not self._manifest or self.actions.revision != self._revision:
            self._manifest, self._revision = manifest, self.actions.revision
            actions = sorted(self.actions.values(), key=name_of)
            self._own = [each for each in actions if not each.server and each.name != FIND_TOOLS]
            self._shared = _grouped(manifest, (each for each in actions if each.server))
            self._personal.clear()
        return manifest

    def _groups(self, manifest: Manifest, listing: Mapping[str, Action]) -> list[Group]:
        if (known := self._personal.pop(id(listing), None)) is None:
            unshadowed = (each for each in listing.values() if each.name not in self.actions)
            known = listing, _grouped(manifest, unshadowed)
        self._personal[id(listing)] = known
        if len(self._personal) > MAX_CACHED_LISTINGS:
            del self._personal[next(iter(self._personal))]
        return known[1]

    async def _described(self, context: PolicyContext, actions: Sequence[Action]) -> list[Function]:
        context = replace(context, guests_present=False)
        pending = {each.name: self._dynamic(context, each) for each in actions if each.describe}
        described = dict(zip(pending, await asyncio.gather(*pending.values()), strict=True))
        functions = (
            described.get(each.name) if each.describe else self._static(context, each)
            for each in actions
        )
        return list(filter(None, functions))

    def _static(self, context: PolicyContext, action: Action) -> Function:
        if action.takes_playbook and OPEN_PLAYBOOK not in self.actions:
            return self._without_playbook(action)
        if action.tool not in PRIVATE_TOOLS:
            return action.function
        sources = ", ".join(openable_tools(self.manifest_file.current, context))
        return action.function.described(f"{action.description}\n\nThe sources: {sources}.")

    async def _dynamic(self, context: PolicyContext, action: Action) -> Function | None:
        """Add what the action's `describe` hook says now. None hides the action."""
        assert action.describe
        if action.private and (await self.access.with_audience(context)).guests_present:
            return action.function  # what it would add, such as a database's schema, is internal
        try:
            offer = Offer(
                requester=context.person,
                options=action.parse_options(
                    {}
                    if action.needs_no_rule
                    else self.manifest_file.current.actions[action.name].options
                ),
                folder=self.manifest_file.path.parent,
                admits=partial(self.access.admits, context),
            )
            async with asyncio.timeout(DESCRIBE_SECONDS):
                more = await action.describe(offer)
        except Exception:
            log.exception("an action is offered with only its docstring", action=action.name)
            return action.function
        if more is None:
            return None
        description = f"{action.description}\n\n{self.manifest_file.secrets.redact(more)}".strip()
        return action.function.described(description)


def _without_playbook(action: Action) -> Function:
    """Its definition while no playbook is switched on, or a model would invent one."""
    schema = action.function.parameters
    kept = {name: each for name, each in schema["properties"].items() if name != "playbook"}
    return replace(action.function, parameters=schema | {"properties": kept})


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
