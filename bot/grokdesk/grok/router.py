"""Sends each prompt the way that it names, so that an edit to the manifest applies at once."""

import asyncio
from contextlib import AsyncExitStack
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NoReturn, Self, cast

import structlog

from grokdesk.config import Environment, Manifest
from grokdesk.errors import ModelError, SetupError
from grokdesk.extras import needs_extra
from grokdesk.grok.batches import GrokBatches
from grokdesk.grok.client import Grok
from grokdesk.grok.probe import list_models
from grokdesk.ports import Progress
from grokdesk.records import Completion, ModelInfo, Prompt, Usage

if TYPE_CHECKING:
    from grokdesk.grok.completions.client import ChatCompletions

log = structlog.get_logger()

NO_EXTRA = needs_extra("model.api chat_completions", "openai")
NOT_XAIS = (
    "XAI_BASE_URL is set, so XAI_API_KEY belongs to that server and is not sent to xAI. "
    "Only Chat Completions can be used, which has no batches. "
    "Set model.api to chat_completions, or unset XAI_BASE_URL."
)


class _NoBatches:
    def __getattr__(self, name: str) -> NoReturn:
        raise ModelError(NOT_XAIS)


class Router:
    def __init__(self, api_key: str, environment: Environment) -> None:
        self._api_key = api_key
        self._environment = environment
        self._grok = Grok(api_key, environment.xai_api_host, environment.xai_api_insecure)
        self._completions: ChatCompletions | None = None
        self._clients = AsyncExitStack()

    async def __aenter__(self) -> Self:
        self.batches = cast(GrokBatches, _NoBatches())
        if self._environment.key_is_xais:
            await self._clients.enter_async_context(self._grok)
            self.batches = self._grok.batches  # only gRPC has them
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._clients.aclose()

    async def ask(self, prompt: Prompt, progress: Progress, usage: Usage) -> Completion:
        model = await self._chat_completions() if prompt.api == "chat_completions" else self._xai()
        return await model.ask(prompt, progress, usage)

    async def forget(self, response_id: str) -> None:
        await self._xai().forget(response_id)  # no other way stores anything

    async def list_models(self) -> dict[str, ModelInfo]:
        """xAI's models, by name and alias. None if the key is another server's."""
        env = self._environment
        if not env.key_is_xais:
            return {}
        return await list_models(self._api_key, env.xai_api_host, env.xai_api_insecure)

    def _xai(self) -> Grok:
        if not self._environment.key_is_xais:
            raise ModelError(NOT_XAIS)
        return self._grok

    async def _chat_completions(self) -> "ChatCompletions":
        if self._completions is None:
            if not find_spec("openai"):
                raise ModelError(NO_EXTRA)
            # The import is slow, and Slack's events must still be acknowledged meanwhile.
            module = await asyncio.to_thread(import_module, "grokdesk.grok.completions.client")
            if self._completions is None:
                base_url = self._environment.xai_base_url
                self._completions = client = module.ChatCompletions(self._api_key, base_url)
                self._clients.push_async_callback(client.aclose)
        return self._completions


def check_api(manifest: Manifest, environment: Environment | None = None) -> None:
    """At start, refuse an API that cannot be used, and name what the chosen one lacks."""
    if manifest.model.api != "chat_completions":
        if environment and not environment.key_is_xais:
            raise SetupError(NOT_XAIS)
        return
    if not find_spec("openai"):
        raise SetupError(NO_EXTRA)
    if tools := [name for name, rule in manifest.tools.rules().items() if rule.enabled]:
        log.warning("Chat Completions has no server tools, so these are left out", tools=tools)
