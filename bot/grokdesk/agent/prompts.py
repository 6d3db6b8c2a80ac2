"""What a request to the model holds: the channel's settings, and what policy allows."""

import hashlib
from dataclasses import replace

from grokdesk.agent.offers import offered
from grokdesk.agent.store.transcript import PendingInput
from grokdesk.config import ModelSettings
from grokdesk.policy import PolicyContext, UseTool
from grokdesk.records import Item, Prompt
from grokdesk.services import Services


def fingerprint(settings: ModelSettings) -> str:
    """A chain can be continued only while this stays the same."""
    fixed = f"{settings.name} {settings.api} {settings.store} {settings.instructions}"
    return hashlib.sha256(fixed.encode()).hexdigest()


def bare_prompt(settings: ModelSettings, items: tuple[Item, ...]) -> Prompt:
    """A fresh chain that holds these items alone, and offers nothing."""
    return Prompt(
        model=settings.name,
        instructions="",
        items=items,
        max_turns=settings.max_turns,
        max_tokens=settings.max_tokens,
        reasoning_effort=settings.reasoning_effort,
        silence_seconds=settings.silence_seconds,
        api=settings.api,
        store=settings.store,
    )


async def prompt_for(
    services: Services, context: PolicyContext, settings: ModelSettings, unsent: PendingInput
) -> Prompt:
    tools = services.manifest.for_channel(context.channel).tools
    return replace(
        bare_prompt(settings, unsent.items),
        instructions=settings.instructions,
        previous_response_id=unsent.previous_response_id,
        functions=await offered(services, context),
        tools=tuple(
            tools.offer(name)
            for name in tools.rules()
            if services.decide(context, UseTool(name)).allowed
        ),
    )
