"""A client for Chat Completions, built on the `openai` package."""

import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing

import openai
from openai.types.chat import ChatCompletionChunk

from grokdesk.errors import ModelError
from grokdesk.grok.completions.request import body_for
from grokdesk.grok.completions.stream import CompletionsAnswerBuilder
from grokdesk.grok.failures import code_of
from grokdesk.grok.protocol import headers_for
from grokdesk.ports import Progress
from grokdesk.records import Completion, Prompt, Usage

CONNECT_SECONDS = 10

# OPENAI_LOG=debug would put every message in the log.
logging.getLogger("openai").setLevel(logging.WARNING)


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """Replace the SDK's headers, which take in OPENAI_* variables not meant for xAI."""
        return {
            "Authorization": f"Bearer {self.api_key}",
            "Content-Type": "application/json",
            "User-Agent": "grokdesk",
        }


class ChatCompletions:
    def __init__(self, api_key: str, base_url: str) -> None:
        self._client = _Client(
            api_key=api_key,
            base_url=base_url,
            max_retries=0,  # only the caller knows if a resend is safe
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            http_client=openai.DefaultAsyncHttpxClient(
                follow_redirects=False,
                trust_env=base_url.lower().startswith("https:"),  # no proxy may see the key
            ),
        )

    async def aclose(self) -> None:
        await self._client.close()

    async def ask(self, prompt: Prompt, progress: Progress, usage: Usage) -> Completion:
        answer = CompletionsAnswerBuilder(progress, usage)
        try:
            async with aclosing(self._stream(prompt)) as chunks:
                return await answer.read_stream(chunks, prompt.silence_seconds)
        except openai.APIError as error:
            details = str(error.body or error)
            raise answer.fail(_code(error), details, self._client.api_key) from None
        except ValueError:
            raise ModelError(
                "I could not read Grok's answer. Ask an admin to check the model server's address."
            ) from None

    async def _stream(self, prompt: Prompt) -> AsyncGenerator[ChatCompletionChunk, None]:
        async with await self._client.chat.completions.create(
            stream=True, extra_headers=headers_for(prompt), **body_for(prompt)
        ) as chunks:
            async for chunk in chunks:
                yield chunk


def _code(error: openai.APIError) -> str:
    if not isinstance(error, openai.APIStatusError):
        return "UNAVAILABLE"
    return code_of(error.status_code)
