"""Grok over gRPC, with each response stored at xAI or else kept by us, to be continued."""

import asyncio
from dataclasses import replace
from typing import Self

import grpc
from xai_sdk import AsyncClient
from xai_sdk.chat import Response
from xai_sdk.proto import chat_pb2

from grokdesk.errors import ContentRefused, ModelError, TooLargeToStore
from grokdesk.grok.batches import GrokBatches
from grokdesk.grok.failures import explain, failure, went_silent
from grokdesk.grok.request import headers_for, request_for
from grokdesk.grok.sealed import seal
from grokdesk.grok.stream import Answer
from grokdesk.ports import Progress
from grokdesk.records import Completion, Prompt, Usage

FORGET_SECONDS = 30
# These cut a request off. Any other error before the first chunk is a refusal, which is free.
INTERRUPTIONS = (grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)


def connect(api_key: str, host: str, insecure: bool, timeout: float | None = None) -> AsyncClient:
    return AsyncClient(
        api_key,
        api_host=host,
        use_insecure_channel=insecure,
        timeout=timeout,
        channel_options=[
            ("grpc.enable_retries", 0),  # only the caller knows if a resend is safe
            ("grpc.max_reconnect_backoff_ms", 5000),  # the default outlasts an outage by 2 min
            ("grpc.enable_http_proxy", int(not insecure)),  # no proxy sees a bare key
        ],
    )


class Grok:
    def __init__(self, api_key: str, host: str = "api.x.ai", insecure: bool = False) -> None:
        self._api_key = api_key
        self._host = host
        self._insecure = insecure

    async def __aenter__(self) -> Self:
        self._client = connect(self._api_key, self._host, self._insecure)
        self.batches = GrokBatches(self._client, self._api_key)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.close()

    async def ask(self, prompt: Prompt, progress: Progress, usage: Usage) -> Completion:
        # The SDK's chat.stream() hides the call, and at some moments a cancelled reader leaves
        # it running and billed. Only the stub hands over a call that we can cancel ourselves.
        call = self._client.chat._stub.GetCompletionChunk(
            self._request(prompt), metadata=tuple(headers_for(prompt).items())
        )
        answer = Answer(progress, usage)
        unstored = Response(chat_pb2.GetChatCompletionResponse(), None)
        clock = asyncio.get_running_loop().time
        heard = False
        usage.started = True
        try:
            async with asyncio.timeout(prompt.silence_seconds) as silence:
                async for chunk in call:
                    heard = True
                    silence.reschedule(clock() + prompt.silence_seconds)
                    answer.read(chunk)
                    if not prompt.store:
                        usage.response_id = ""  # there is nothing to continue or delete
                        unstored.process_chunk(chunk)
                    if usage.is_over_limit() and not answer.is_ending:
                        return answer.abandon()
        except TimeoutError:
            raise went_silent(prompt.silence_seconds, heard=heard) from None
        except grpc.aio.AioRpcError as error:
            usage.started = heard or error.code() in INTERRUPTIONS
            failed = self._failure(error)
            usage.is_refused = isinstance(failed, ContentRefused)
            if isinstance(failed, TooLargeToStore) and (kept := answer.salvage()):
                return kept
            raise failed from None
        finally:
            call.cancel()
        completion = answer.finish()
        if prompt.store:
            return completion
        blob = seal(prompt.model, self._client.chat.create(prompt.model).append(unstored).messages)
        return replace(completion, item=replace(completion.item, blob=blob))

    async def forget(self, response_id: str) -> None:
        try:
            async with asyncio.timeout(FORGET_SECONDS):
                await self._client.chat.delete_stored_completion(response_id)
        except TimeoutError:
            raise explain("UNAVAILABLE", "") from None
        except grpc.aio.AioRpcError as error:
            if error.code() != grpc.StatusCode.NOT_FOUND:
                raise self._failure(error) from None

    def _request(self, prompt: Prompt) -> chat_pb2.GetCompletionsRequest:
        request = request_for(self._client, prompt)
        # Asks for chunks while Grok only thinks, which would otherwise look like a stall.
        request.include.append(chat_pb2.INCLUDE_OPTION_VERBOSE_STREAMING)
        return request

    def _failure(self, error: grpc.aio.AioRpcError) -> ModelError:
        return failure(error.code().name, error.details() or "", self._api_key)
