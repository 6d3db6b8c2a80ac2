"""`find_tools`, which loads into a thread the tools that match a query."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from grokdesk.agent.finding.offers import Offers
from grokdesk.agent.finding.ranking import ranked
from grokdesk.agent.finding.selection import NAME, Selection
from grokdesk.agent.store.calls import Calls
from grokdesk.declare import Action, Audience, Context
from grokdesk.declare.actions import PythonAction

MAX_FOUND = 6  # by words, in one call
MAX_LISTED = 100  # further names
NOTHING_HIDDEN = "There are no more tools than those that you already have."


class FindTools(PythonAction):
    needs_no_rule = True  # it gives only what policy allows

    def __init__(self, offers: Offers) -> None:
        super().__init__(self.find_tools, read_only=True, private=False)
        self._offers = offers

    async def find_tools(self, ctx: Context, query: Annotated[str, Field(max_length=2000)]) -> str:
        """Load tools, by what you want to do or by name. Use it first for anything in:"""
        access = self._offers.access
        request = (await Calls(access.db).require(ctx.idempotency_key)).turn_request
        context = await access.context(request)
        selection = await self._offers.select(context)
        if not (findable := await self._offers.offered(context, selection.findable())):
            return NOTHING_HIDDEN
        matches = _by_name(query, findable)
        wanted = matches
        if not matches:
            matches = await asyncio.to_thread(ranked, query, findable)
            wanted = matches[:MAX_FOUND]
        if not matches:
            return _no_match(selection)
        in_thread = await self._offers.load(request, wanted)
        loaded = [each for each in wanted if each.name in in_thread]
        # A server that the person has not connected has no tools to match, only its way in.
        ways_in = [each for each in findable if each.needs_no_rule and each not in matches]
        more = [*ways_in, *(each for each in matches if each not in loaded)]
        self._guard(ctx, [*loaded, *more[:MAX_LISTED]])
        lines = [f"Loaded, so you can call them now: {_names(loaded)}."]
        if more:
            rest = f" and {len(more) - MAX_LISTED} more" if more[MAX_LISTED:] else ""
            lines.append(f"If none fits, load others by name: {_names(more[:MAX_LISTED])}{rest}.")
        return "\n".join(lines)

    def _guard(self, ctx: Context, actions: Sequence[Action]) -> None:
        """Keep the result from later askers in the thread to whom one of its tools is closed."""
        manifest = self._offers.manifest_file.current
        rules = filter(None, (manifest.rule_for(each.name, each.server) for each in actions))
        for users in {tuple(rule.users) for rule in rules if rule.users is not None}:
            ctx.admits(Audience(users=list(users)))
        if any(each.personal and not each.needs_no_rule for each in actions):
            ctx.admits(Audience(users=[ctx.requester.id]))  # a server lists tools for one person


def _by_name(query: str, actions: Sequence[Action]) -> list[Action]:
    """The actions that the query names, with or without their server's label."""
    words = {word for word in NAME.findall(query.casefold().replace("-", "_")) if "_" in word}
    exact = [each for each in actions if each.name.casefold() in words]
    short = [a for a in actions if a.name.removeprefix(f"{a.server}_").casefold() in words]
    return exact or short


def _no_match(selection: Selection) -> str:
    labels = dict.fromkeys(group.actions[0].server for group in selection.hidden)
    browse = ", ".join(filter(None, labels))
    advice = f" To list a server's tools, give only its name: {browse}." if browse else ""
    return f"No tool matches. Try other words.{advice}"


def _names(actions: Sequence[Action]) -> str:
    return ", ".join(each.name for each in actions)
