"""Built-in actions that give Grok a server tool which policy does not let it use directly."""

import json
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from pydantic import Field

from grokdesk.agent.access import Access
from grokdesk.agent.model import TurnModel, bare_prompt
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.transcript import Transcript
from grokdesk.agent.turn import EndTurn
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.declare import Action, Context
from grokdesk.declare.actions import PythonAction
from grokdesk.errors import ActionError, ModelError
from grokdesk.policy import openable_tools
from grokdesk.records import Item

Query = Annotated[str, Field(min_length=1, max_length=2000, title="Search for")]


def built_ins(
    db: Database, manifest_file: ManifestFile, access: Access, model: TurnModel
) -> list[Action]:
    tools = ServerTools(db, manifest_file, access, model)
    declare = partial(PythonAction, read_only=True, private=False)
    documents = declare(tools.open_documents)
    web = declare(tools.propose_web_search, card=lambda ctx, call: "Search the web for this?")
    x = declare(tools.propose_x_search, card=lambda ctx, call: "Search X for this?")
    documents.tool, web.tool, x.tool = "collections_search", "web_search", "x_search"
    return [documents, web, x]


@dataclass
class ServerTools:
    db: Database
    manifest_file: ManifestFile
    access: Access
    model: TurnModel

    async def _search(self, ctx: Context, tool: str, query: str) -> str:
        """Run an approved query with none of the thread, and charge it to the turn."""
        request = (await Calls(self.db).require(ctx.idempotency_key)).turn_request
        context = await self.access.context(request)
        here = self.manifest_file.current.for_channel(context.channel)
        prompt = bare_prompt(here.model, (Item("user", query),))
        prompt = replace(prompt, tools=(here.tools.offer(tool),))
        erasures = await Transcript(self.db).erasures(request.place)
        try:
            found = await self.model.ask(request, context, prompt, erasures=erasures)
        except (ModelError, EndTurn) as error:
            raise ActionError(str(error)) from error
        ctx.sources.extend(found.item.sources)
        result = {
            "answer": found.item.text,
            "sources": found.item.sources,
            "whole": not (found.cut_short or found.over_limit),
        }
        return json.dumps(result, ensure_ascii=False)

    async def open_documents(self, ctx: Context, source: str = "") -> str:
        """Open the team's internal documents or systems, to use them in your next step.

        From then on every web or X search in this thread needs approval, so do those first.

        Args:
            source: Which one to open. Leave it out if there is only one.
        """
        request = (await Calls(self.db).require(ctx.idempotency_key)).turn_request
        sources = openable_tools(self.manifest_file.current, await self.access.context(request))
        if (source := source or ", ".join(sources)) not in sources:
            raise ActionError(f"Name one of these sources: {', '.join(sources)}.")
        await Transcript(self.db).mark_private(request.place, source)
        return "The documents are open. Search them now."

    async def propose_web_search(self, ctx: Context, query: Query) -> str:
        """Search the web, once a person has approved the exact query.

        Args:
            query: A whole question. The search sees nothing else. Put no internal data in it.
        """
        return await self._search(ctx, "web_search", query)

    async def propose_x_search(self, ctx: Context, query: Query) -> str:
        """Search posts on X, once a person has approved the exact query.

        Args:
            query: A whole question. The search sees nothing else. Put no internal data in it.
        """
        return await self._search(ctx, "x_search", query)
