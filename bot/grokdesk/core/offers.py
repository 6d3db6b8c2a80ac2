"""The actions that one person is offered in one place, each described as things stand."""

import asyncio
from dataclasses import replace
from functools import partial

import structlog

from grokdesk.core.desk import Desk
from grokdesk.core.policy import PRIVATE_TOOLS, Join, Run, Scene, openable_tools
from grokdesk.declare import Action, Audience, Offer
from grokdesk.records import Function

DESCRIBE_SECONDS = 2

log = structlog.get_logger()


async def offered(desk: Desk, scene: Scene) -> tuple[Function, ...]:
    # A private action is offered beside guests too, so that its refusal can say where to ask.
    scene = replace(scene, guests_present=False)
    allowed = [
        action
        for _, action in sorted(desk.actions.items())
        if desk.decide(scene, Run(action)).allowed
    ]
    changing = {each.name: _described(desk, scene, each) for each in allowed if each.describe}
    described = dict(zip(changing, await asyncio.gather(*changing.values()), strict=True))
    functions = (
        described.get(each.name) if each.describe else _plain(desk, scene, each) for each in allowed
    )
    return tuple(filter(None, functions))


def admits(desk: Desk, scene: Scene, audience: Audience) -> bool:
    return desk.decide(scene, Join(audience)).allowed


def _plain(desk: Desk, scene: Scene, action: Action) -> Function:
    if action.tool not in PRIVATE_TOOLS:
        return action.function
    sources = ", ".join(openable_tools(desk.manifest, scene))
    return replace(action.function, description=f"{action.description}\n\nThe sources: {sources}.")


async def _described(desk: Desk, scene: Scene, action: Action) -> Function | None:
    assert action.describe
    if action.private and (await desk.with_audience(scene)).guests_present:
        return action.function  # what it would add, such as a database's schema, is internal
    try:
        offer = Offer(
            requester=scene.person,
            options=action.parse_options(desk.manifest.actions[action.name].options),
            folder=desk.manifest_file.path.parent,
            admits=partial(admits, desk, scene),
        )
        async with asyncio.timeout(DESCRIBE_SECONDS):
            more = await action.describe(offer)
    except Exception:
        log.exception("an action is offered with only its docstring", action=action.name)
        return action.function
    if more is None:
        return None
    description = f"{action.description}\n\n{desk.redact(more)}".strip()
    return replace(action.function, description=description)
