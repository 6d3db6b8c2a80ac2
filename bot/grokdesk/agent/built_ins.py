"""Built-in actions that give Grok a server tool which policy does not let it use directly."""

import json
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from grokdesk.agent.access import Access
from grokdesk.agent.model import TurnModel, bare_prompt
from grokdesk.agent.store.calls import Calls
from grokdesk.agent.store.transcript import Transcript
from grokdesk.agent.turn import EndTurn
from grokdesk.config import ManifestFile
from grokdesk.db.database import Database
from grokdesk.declare import Action, Context, action
from grokdesk.errors import ActionError, ModelError
from grokdesk.policy import openable_tools
from grokdesk.records import Item, Request

Query = Annotated[str, Field(min_length=1, max_length=2000, title="Search for")]


def built_ins(
    db: Database, manifest_file: ManifestFile, access: Access, model: TurnModel
) -> list[Action]:
    async def request_of(ctx: Context) -> Request:
        if (call := await Calls(db).get(ctx.idempotency_key)) is None:
            raise ActionError("This request is no longer on record.")
        return Request(call.request, call.user, call.place, turn=call.turn)

    async def search(ctx: Context, tool: str, query: str) -> str:
        """Run an approved query with none of the thread, and charge it to the turn."""
        request = await request_of(ctx)
        context = await access.context(request)
        here = manifest_file.current.for_channel(context.channel)
        prompt = bare_prompt(here.model, (Item("user", query),))
        prompt = replace(prompt, tools=(here.tools.offer(tool),))
        erasures = await Transcript(db).erasures(request.place)
        try:
            found = await model.ask(request, context, prompt, erasures=erasures)
        except (ModelError, EndTurn) as error:
            raise ActionError(str(error)) from error
        ctx.sources.extend(found.item.sources)
        result = {
            "answer": found.item.text,
            "sources": found.item.sources,
            "whole": not (found.cut_short or found.over_limit),
        }
        return json.dumps(result, ensure_ascii=False)

    @action(read_only=True, private=False)
    async def open_documents(ctx: Context, source: str = "") -> str:
        """Open the team's internal documents or systems, to use them in your next step.

        From then on every web or X search in this thread needs approval, so do those first.

        Args:
            source: Which one to open. Leave it out if there is only one.
        """
        request = await request_of(ctx)
        sources = openable_tools(manifest_file.current, await access.context(request))
        if (source := source or ", ".join(sources)) not in sources:
            raise ActionError(f"Name one of these sources: {', '.join(sources)}.")
        await Transcript(db).mark_private(request.place, source)
        return "The documents are open. Search them now."

    @action(read_only=True, private=False, card=lambda ctx, call: "Search the web for this?")
    async def propose_web_search(ctx: Context, query: Query) -> str:
        """Search the web, once a person has approved the exact query.

        Args:
            query: A whole question. The search sees nothing else. Put no internal data in it.
        """
        return await search(ctx, "web_search", query)

    @action(read_only=True, private=False, card=lambda ctx, call: "Search X for this?")
    async def propose_x_search(ctx: Context, query: Query) -> str:
        """Search posts on X, once a person has approved the exact query.

        Args:
            query: A whole question. The search sees nothing else. Put no internal data in it.
        """
        return await search(ctx, "x_search", query)

    open_documents.tool = "collections_search"
    propose_web_search.tool = "web_search"
    propose_x_search.tool = "x_search"
    return [open_documents, propose_web_search, propose_x_search]
