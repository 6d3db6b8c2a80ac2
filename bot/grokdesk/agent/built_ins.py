"""The actions by which Grok reaches a server tool that it cannot be offered directly."""

import json
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from grokdesk.agent.model import ask_model
from grokdesk.agent.prompts import bare_prompt
from grokdesk.agent.turn import EndTurn
from grokdesk.declare import Action, Context, action
from grokdesk.errors import ActionError, ModelError
from grokdesk.policy import openable_tools
from grokdesk.ports import NullProgress
from grokdesk.records import Item, Request, Usage
from grokdesk.services import Services

Query = Annotated[str, Field(min_length=1, max_length=2000)]


def built_ins(services: Services) -> list[Action]:
    @action(read_only=True, private=False)
    async def open_documents(ctx: Context, source: str = "") -> str:
        """Open the team's internal documents or systems, to use them in your next step.

        From then on every web or X search in this thread needs approval, so do those first.

        Args:
            source: Which one to open. Leave it out if there is only one.
        """
        request = await _request_of(services, ctx)
        sources = openable_tools(services.manifest, await services.context(request))
        if (source := source or ", ".join(sources)) not in sources:
            raise ActionError(f"Name one of these sources: {', '.join(sources)}.")
        await services.store.transcript.mark_private(request.place, source)
        return "The documents are open. Search them now."

    @action(read_only=True, private=False)
    async def propose_web_search(ctx: Context, query: Query) -> str:
        """Search the web, once a person has approved the exact query.

        Args:
            query: A whole question. The search sees nothing else. Put no internal data in it.
        """
        return await _search(services, ctx, "web_search", query)

    @action(read_only=True, private=False)
    async def propose_x_search(ctx: Context, query: Query) -> str:
        """Search posts on X, once a person has approved the exact query.

        Args:
            query: A whole question. The search sees nothing else. Put no internal data in it.
        """
        return await _search(services, ctx, "x_search", query)

    open_documents.tool = "collections_search"
    propose_web_search.tool = "web_search"
    propose_x_search.tool = "x_search"
    return [open_documents, propose_web_search, propose_x_search]


async def _request_of(services: Services, ctx: Context) -> Request:
    if (call := await services.store.calls.get(ctx.idempotency_key)) is None:
        raise ActionError("This request is no longer on record.")
    return Request(call.request, call.user, call.place, turn=call.turn)


async def _search(services: Services, ctx: Context, tool: str, query: str) -> str:
    """Run an approved query in a chain of its own, on its turn's account."""
    request = await _request_of(services, ctx)
    context = await services.context(request)
    here = services.manifest.for_channel(context.channel)
    prompt = bare_prompt(here.model, (Item("user", query),))
    prompt, usage = replace(prompt, tools=(here.tools.offer(tool),)), Usage()
    erasures = await services.store.responses.erasures(request.place)
    try:
        found = await ask_model(
            services, request, context, prompt, NullProgress(), usage, erasures=erasures
        )
    except (ModelError, EndTurn) as error:
        raise ActionError(str(error)) from error
    ctx.sources.extend(found.item.sources)
    result = {
        "answer": found.item.text,
        "sources": found.item.sources,
        "whole": not (found.cut_short or found.over_limit),
    }
    return json.dumps(result, ensure_ascii=False)
