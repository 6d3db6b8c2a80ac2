"""The model client: `Router` picks the API for each prompt, and `Grok` speaks xAI's gRPC one."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, NoReturn, Self, cast

import grpc
import structlog

from grokdesk.extras import deferring, needs_extra

with deferring("requests"):  # 5 MB, for the SDK's blocking client
    from xai_sdk import AsyncClient
    from xai_sdk.proto import chat_pb2, models_pb2

from grokdesk.config import Environment, Manifest
from grokdesk.errors import ModelBusy, ModelError, SetupError, TooLargeToStore
from grokdesk.grok.batches import GrokBatches
from grokdesk.grok.failures import Rule, explain, failure
from grokdesk.grok.files import GrokFiles
from grokdesk.grok.protocol import GrpcAnswerBuilder, headers_for, pack_encrypted, request_for
from grokdesk.ports import Progress
from grokdesk.records import Completion, ModelInfo, Prompt, Usage

if TYPE_CHECKING:
    from grokdesk.grok.completions.client import ChatCompletions

log = structlog.get_logger()

NO_EXTRA = needs_extra("model.api chat_completions", "openai")
NOT_AN_XAI_KEY = (
    "XAI_BASE_URL is set, so XAI_API_KEY belongs to that server and is not sent to xAI. "
    "Only Chat Completions can be used, which has no batches. "
    "Set model.api to chat_completions, or unset XAI_BASE_URL."
)


FORGET_SECONDS = 30

PROBE_SECONDS = 5

_CONSOLE = "at https://console.x.ai"
_BAD_KEY = f"xAI does not accept it. Create a key {_CONSOLE}."
_PROBE_RULES = (
    Rule("INVALID_ARGUMENT PERMISSION_DENIED", "incorrect api key", ModelError, _BAD_KEY),
    Rule("UNAUTHENTICATED", "", ModelError, _BAD_KEY),
    Rule(
        "PERMISSION_DENIED RESOURCE_EXHAUSTED",
        "credits|spending limit",
        ModelError,
        f"The team has no credit, or is at its spending limit. Add credit {_CONSOLE}.",
    ),
    Rule("PERMISSION_DENIED", "", ModelError, f"It is blocked or restricted. See why {_CONSOLE}."),
    Rule(
        "UNAVAILABLE DEADLINE_EXCEEDED INTERNAL UNKNOWN UNIMPLEMENTED",
        "",
        ModelBusy,
        "Cannot reach xAI. Check the network and XAI_API_HOST.",
    ),
)


def connect(api_key: str, host: str, insecure: bool, timeout: float | None = None) -> AsyncClient:
    return AsyncClient(
        api_key,
        api_host=host,
        use_insecure_channel=insecure,
        timeout=timeout,
        channel_options=[
            ("grpc.enable_retries", 0),  # only the caller knows if a resend is safe
            ("grpc.max_reconnect_backoff_ms", 5000),  # the default outlasts an outage by 2 min
            ("grpc.enable_http_proxy", int(not insecure)),  # no proxy may see an unencrypted key
        ],
    )


class Grok:
    """A client for xAI's gRPC API."""

    def __init__(self, api_key: str, host: str = "api.x.ai", insecure: bool = False) -> None:
        self._api_key = api_key
        self._host = host
        self._insecure = insecure

    async def __aenter__(self) -> Self:
        self._client = connect(self._api_key, self._host, self._insecure)
        # The SDK's chat.stream() hides the call, and at some moments a cancelled reader leaves it
        # running and billed. Its stub keeps the whole request in memory until the answer ends.
        self._stream = self._client._api_channel.unary_stream(
            "/xai_api.Chat/GetCompletionChunk",
            request_serializer=list[bytes].pop,  # the call keeps only the emptied list
            response_deserializer=chat_pb2.GetChatCompletionChunk.FromString,
        )
        self.batches = GrokBatches(self._client, self._api_key)
        self.files = GrokFiles(self._client)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    async def ask(self, prompt: Prompt, progress: Progress, usage: Usage) -> Completion:
        """Send a prompt and stream its answer. `usage` is kept up to date even if this fails."""
        call = self._stream([self._request(prompt)], metadata=tuple(headers_for(prompt).items()))
        answer = GrpcAnswerBuilder(progress, usage, is_stored=prompt.store)
        try:
            completion = await answer.read_stream(call, prompt.silence_seconds)
        except grpc.aio.AioRpcError as error:
            failed = answer.fail(error.code().name, error.details() or "", self._api_key)
            if isinstance(failed, TooLargeToStore) and (kept := answer.salvage()):
                return kept
            raise failed from None
        finally:
            call.cancel()
        if prompt.store or completion.over_limit:
            return completion
        messages = self._client.chat.create(prompt.model).append(answer.unstored).messages
        blob = pack_encrypted(prompt.model, messages)
        return replace(completion, item=replace(completion.item, blob=blob))

    async def forget(self, response_id: str) -> None:
        """Delete a response that xAI has stored."""
        try:
            async with asyncio.timeout(FORGET_SECONDS):
                await self._client.chat.delete_stored_completion(response_id)
        except TimeoutError:
            raise explain("UNAVAILABLE", "") from None
        except grpc.aio.AioRpcError as error:
            if error.code() != grpc.StatusCode.NOT_FOUND:
                raise failure(error.code().name, error.details() or "", self._api_key) from None

    def _request(self, prompt: Prompt) -> bytes:
        request = request_for(self._client, prompt)
        # Asks for chunks while Grok only thinks, which would otherwise look like a stall.
        request.include.append(chat_pb2.INCLUDE_OPTION_VERBOSE_STREAMING)
        return request.SerializeToString()


async def list_models(api_key: str, host: str, insecure: bool) -> dict[str, ModelInfo]:
    """Check a key, and return its models by name and alias. A ModelError names the fix."""
    client = connect(api_key, host, insecure, PROBE_SECONDS)
    try:
        key = await client.auth.get_api_key_info()
        if key.api_key_blocked or key.disabled:
            raise ModelError(f"It is blocked or disabled. Enable it or create another {_CONSOLE}.")
        if key.team_blocked:
            raise ModelError(f"Its team is blocked. Check the credit and billing {_CONSOLE}.")
        models = await client.models.list_language_models()
    except grpc.aio.AioRpcError as error:
        raise explain(error.code().name, error.details() or "", _PROBE_RULES) from None
    finally:
        await client.close()
    return {name: _info(model) for model in models for name in (model.name, *model.aliases)}


def _info(model: models_pb2.LanguageModel) -> ModelInfo:
    # The API's unit, a hundredth of a cent for a million tokens, is a tick for one.
    return ModelInfo(
        model.name,
        input=model.prompt_text_token_price,
        cached=model.cached_prompt_token_price or model.prompt_text_token_price,
        output=model.completion_text_token_price,
        context_tokens=model.max_prompt_length,
    )


class _NoBatches:
    def __getattr__(self, name: str) -> NoReturn:
        raise ModelError(NOT_AN_XAI_KEY)


class Router:
    """Sends each prompt to the API that it names, so that a manifest edit applies at once."""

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
        await self._xai().forget(response_id)  # only the gRPC API stores responses

    async def list_models(self) -> dict[str, ModelInfo]:
        """Return xAI's models by name and alias, or nothing if the key is another server's."""
        env = self._environment
        if not env.key_is_xais:
            return {}
        return await list_models(self._api_key, env.xai_api_host, env.xai_api_insecure)

    @property
    def files(self) -> GrokFiles:
        return self._xai().files

    def _xai(self) -> Grok:
        if not self._environment.key_is_xais:
            raise ModelError(NOT_AN_XAI_KEY)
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
    """At start-up, refuse an unusable API, and warn of tools that the chosen one lacks."""
    if manifest.model.api != "chat_completions":
        if environment and not environment.key_is_xais:
            raise SetupError(NOT_AN_XAI_KEY)
        return
    if not find_spec("openai"):
        raise SetupError(NO_EXTRA)
    if tools := [name for name, rule in manifest.tools.rules().items() if rule.enabled]:
        log.warning("Chat Completions has no server tools, so these are left out", tools=tools)
