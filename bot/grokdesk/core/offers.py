"""The actions that one person is offered in one place, each described as things stand."""

import asyncio
from dataclasses import replace
from functools import partial

import structlog

from grokdesk.core.desk import Desk
from grokdesk.core.policy import Join, Run, Scene
from grokdesk.declare import Action, Audience, Offer
from grokdesk.records import Function

DESCRIBE_SECONDS = 2

log = structlog.get_logger()


async def offered(desk: Desk, scene: Scene) -> tuple[Function, ...]:
    allowed = [
        action
        for _, action in sorted(desk.actions.items())
        if desk.decide(scene, Run(action)).allowed
    ]
    changing = {each.name: _described(desk, scene, each) for each in allowed if each.describe}
    described = dict(zip(changing, await asyncio.gather(*changing.values()), strict=True))
    return tuple(filter(None, (described.get(each.name, each.function) for each in allowed)))


def admits(desk: Desk, scene: Scene, audience: Audience) -> bool:
    return desk.decide(scene, Join(audience)).allowed


async def _described(desk: Desk, scene: Scene, action: Action) -> Function | None:
    assert action.describe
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
