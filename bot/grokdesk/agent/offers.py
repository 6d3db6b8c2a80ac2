"""The actions that one person is offered in one place, each described as things stand."""

import asyncio
from dataclasses import replace
from functools import partial

import structlog

from grokdesk.declare import Action, Audience, Offer
from grokdesk.policy import PRIVATE_TOOLS, Join, PolicyContext, Run, openable_tools
from grokdesk.records import Function
from grokdesk.services import Services

DESCRIBE_SECONDS = 2

log = structlog.get_logger()


async def offered(services: Services, context: PolicyContext) -> tuple[Function, ...]:
    # A private action is offered beside guests too, so that its refusal can say where to ask.
    context = replace(context, guests_present=False)
    allowed = [
        action
        for _, action in sorted(services.actions.items())
        if services.decide(context, Run(action)).allowed
    ]
    changing = {each.name: _described(services, context, each) for each in allowed if each.describe}
    described = dict(zip(changing, await asyncio.gather(*changing.values()), strict=True))
    functions = (
        described.get(each.name) if each.describe else _plain(services, context, each)
        for each in allowed
    )
    return tuple(filter(None, functions))


def admits(services: Services, context: PolicyContext, audience: Audience) -> bool:
    return services.decide(context, Join(audience)).allowed


def _plain(services: Services, context: PolicyContext, action: Action) -> Function:
    if action.tool not in PRIVATE_TOOLS:
        return action.function
    sources = ", ".join(openable_tools(services.manifest, context))
    return replace(action.function, description=f"{action.description}\n\nThe sources: {sources}.")


async def _described(services: Services, context: PolicyContext, action: Action) -> Function | None:
    assert action.describe
    if action.private and (await services.with_audience(context)).guests_present:
        return action.function  # what it would add, such as a database's schema, is internal
    try:
        offer = Offer(
            requester=context.person,
            options=action.parse_options(services.manifest.actions[action.name].options),
            folder=services.manifest_file.path.parent,
            admits=partial(admits, services, context),
        )
        async with asyncio.timeout(DESCRIBE_SECONDS):
            more = await action.describe(offer)
    except Exception:
        log.exception("an action is offered with only its docstring", action=action.name)
        return action.function
    if more is None:
        return None
    description = f"{action.description}\n\n{services.redact(more)}".strip()
    return replace(action.function, description=description)
