"""Which searches a run may make. The card and each step ask, since rights can change."""

from dataclasses import dataclass, replace

from grokdesk.agent.access import Access
from grokdesk.config import ManifestFile
from grokdesk.declare import Catalog
from grokdesk.errors import Refused
from grokdesk.features.research.settings import ACTION
from grokdesk.policy import PolicyContext, Run, UseTool, satisfies
from grokdesk.records import Approval, Call, ServerTool

SEARCH_KNOWLEDGE = "search_knowledge"
NAMES = {"web_search": "the web", "x_search": "X", SEARCH_KNOWLEDGE: "company knowledge"}


def web_tools(*, include_x: bool) -> list[str]:
    return ["web_search", "x_search"] if include_x else ["web_search"]


@dataclass(frozen=True)
class Rights:
    access: Access
    actions: Catalog
    manifest_file: ManifestFile

    async def context(self, call: Call) -> PolicyContext:
        """The asker and the channel as they are now. Raises Refused if the run may not go on."""
        context = await self.access.context(call.turn_request, fresh=True)
        if refusal := self.access.decide(context, Run(self.actions[ACTION])).refusal:
            raise Refused(refusal.replace(ACTION, "Deep research"))
        return context

    def approval_for(self, context: PolicyContext, search: str) -> Approval:
        """Whose approval a kind of search needs. Raises Refused if it is closed."""
        name = search
        if search != SEARCH_KNOWLEDGE:
            # A step sends its approved question and nothing else, whatever the thread holds.
            if self.access.decide(replace(context, private=False), UseTool(search)).allowed:
                return "none"
            name = f"propose_{search}"
        action = self.actions.get(name)
        if action and (verdict := self.access.decide(context, Run(action))).allowed:
            return verdict.approval
        raise Refused(f"Searching {NAMES[search]} is not open to you here.")

    def require(self, context: PolicyContext, search: str, given: Approval) -> None:
        """Raise Refused unless a card that was approved as `given` allows a kind of search."""
        needed = self.approval_for(context, search)
        if needed != "requester" and not satisfies(given, needed):
            raise Refused(f"Searching {NAMES[search]} needs an approval that this does not have.")

    def tools(
        self, call: Call, context: PolicyContext, *, include_x: bool
    ) -> tuple[ServerTool, ...]:
        """The tools for a web step, with the manifest's domain limits. Raises Refused."""
        names = web_tools(include_x=include_x)
        for name in names:
            self.require(context, name, call.approval)
        return tuple(
            map(self.manifest_file.current.for_channel(context.channel).tools.offer, names)
        )
