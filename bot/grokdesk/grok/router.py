"""Sends each prompt the way that it names, so that an edit to the manifest applies at once."""

import asyncio
from contextlib import AsyncExitStack
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Self

import structlog

from grokdesk.config import Environment, Manifest
from grokdesk.errors import ModelError, SetupError
from grokdesk.grok.client import Grok
from grokdesk.ports import Progress
from grokdesk.records import Completion, Prompt, Usage

if TYPE_CHECKING:
    from grokdesk.grok.completions.client import ChatCompletions

log = structlog.get_logger()

NO_EXTRA = (
    "model.api is chat_completions, which needs the openai extra. "
    'An admin can add it with `pip install -e ".[openai]"` in the checkout.'
)


class Router:
    def __init__(self, api_key: str, environment: Environment) -> None:
        self._api_key = api_key
        self._base_url = environment.xai_base_url
        self._grok = Grok(api_key, environment.xai_api_host, environment.xai_api_insecure)
        self._completions: ChatCompletions | None = None
        self._clients = AsyncExitStack()

    async def __aenter__(self) -> Self:
        await self._clients.enter_async_context(self._grok)
        self.batches = self._grok.batches  # only gRPC has them
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._clients.aclose()

    async def ask(self, prompt: Prompt, progress: Progress, usage: Usage) -> Completion:
        model = await self._chat_completions() if prompt.api == "chat_completions" else self._grok
        return await model.ask(prompt, progress, usage)

    async def forget(self, response_id: str) -> None:
        await self._grok.forget(response_id)  # no other way stores anything

    async def _chat_completions(self) -> "ChatCompletions":
        if self._completions is None:
            if not find_spec("openai"):
                raise ModelError(NO_EXTRA)
            # The import is slow, and Slack's events must still be acknowledged meanwhile.
            module = await asyncio.to_thread(import_module, "grokdesk.grok.completions.client")
            if self._completions is None:
                self._completions = client = module.ChatCompletions(self._api_key, self._base_url)
                self._clients.push_async_callback(client.aclose)
        return self._completions


def check_api(manifest: Manifest) -> None:
    """At start, refuse an API that cannot be used, and name what the chosen one lacks."""
    if manifest.model.api != "chat_completions":
        return
    if not find_spec("openai"):
        raise SetupError(NO_EXTRA)
    if tools := [name for name, rule in manifest.tools.rules().items() if rule.enabled]:
        log.warning("Chat Completions has no server tools, so these are left out", tools=tools)
