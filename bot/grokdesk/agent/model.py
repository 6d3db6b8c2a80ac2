"""The one way to the model: every request is metered, sent and recorded here."""

import hashlib
from dataclasses import replace

from grokdesk.budget.metering import ask_metered
from grokdesk.policy import PolicyContext
from grokdesk.ports import Progress
from grokdesk.records import Completion, Prompt, Request, Usage
from grokdesk.services import Services


async def ask_model(
    services: Services,
    request: Request,
    context: PolicyContext,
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
    prompt = identified(prompt, request.user, str(request.place))
    try:
        return await ask_metered(services, request, context, prompt, progress, usage, chain_tokens)
    finally:
        await services.store.responses.record(request, erasures, usage)


def identified(prompt: Prompt, user: str, conversation: str) -> Prompt:
    """Name the asker and the conversation, by hashes."""
    return replace(prompt, conversation=_digest(conversation), safety_identifier=_digest(user))


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
