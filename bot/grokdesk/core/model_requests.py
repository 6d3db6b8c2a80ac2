"""The one way to the model: every request is metered, sent and recorded here."""

import hashlib
from dataclasses import replace

from grokdesk.core.desk import Desk
from grokdesk.core.money.budget import metered
from grokdesk.core.policy import Scene
from grokdesk.ports import Progress
from grokdesk.records import Completion, Prompt, Request, Usage


async def ask_model(
    desk: Desk,
    request: Request,
    scene: Scene,
    prompt: Prompt,
    progress: Progress,
    usage: Usage,
    *,
    erasures: int,
    chain_tokens: int = 0,
) -> Completion:
    """Send a prompt on the account of a request's turn.

    `erasures` is the thread's count of erasures from before the prompt was built.
    """
    prompt = replace(
        prompt, conversation=_digest(str(request.place)), safety_identifier=_digest(request.user)
    )
    try:
        async with metered(desk, request, scene, prompt, chain_tokens, usage):
            return await desk.model.ask(prompt, progress, usage)
    finally:
        await desk.store.responses.record(request, erasures, usage)


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
