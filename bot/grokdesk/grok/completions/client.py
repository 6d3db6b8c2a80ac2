"""The request, through the `openai` client."""

import asyncio
import logging

import openai

from grokdesk.errors import ContentRefused, ModelError
from grokdesk.grok.completions.request import body_for
from grokdesk.grok.completions.stream import AnswerBuilder
from grokdesk.grok.failures import failure, silence_error
from grokdesk.grok.protocol import headers_for
from grokdesk.ports import Progress
from grokdesk.records import Completion, Prompt, Usage

# The table of failures speaks in gRPC's status names.
CODES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    408: "DEADLINE_EXCEEDED",
    413: "CONTENT_TOO_LARGE",
    422: "INVALID_ARGUMENT",
    429: "RESOURCE_EXHAUSTED",
    504: "DEADLINE_EXCEEDED",
}
CONNECT_SECONDS = 10

# OPENAI_LOG=debug would put every message in the log.
logging.getLogger("openai").setLevel(logging.WARNING)


class _Client(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """Only these: the SDK's own take in OPENAI_* variables, which are not meant for xAI."""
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
                trust_env=base_url.lower().startswith("https:"),  # no proxy sees a bare key
            ),
        )

    async def aclose(self) -> None:
        await self._client.close()

    async def ask(self, prompt: Prompt, progress: Progress, usage: Usage) -> Completion:
        answer = AnswerBuilder(progress, usage)
        clock = asyncio.get_running_loop().time
        has_chunks = False
        usage.started = True
        try:
            async with (
                asyncio.timeout(prompt.silence_seconds) as silence,
                await self._client.chat.completions.create(
                    stream=True, extra_headers=headers_for(prompt), **body_for(prompt)
                ) as sse,
            ):
                async for chunk in sse:
                    has_chunks = True
                    silence.reschedule(clock() + prompt.silence_seconds)
                    answer.read(chunk)
                    if usage.is_over_limit() and not answer.has_ended:
                        return answer.abandon()
        except TimeoutError:
            raise silence_error(prompt.silence_seconds, has_chunks=has_chunks) from None
        except openai.APIError as error:
            code = _code(error)
            usage.started = has_chunks or code == "DEADLINE_EXCEEDED"
            failed = failure(code, str(error.body or error), self._client.api_key)
            usage.is_refused = isinstance(failed, ContentRefused)
            raise failed from None
        except ValueError:
            raise ModelError(
                "I could not read Grok's answer. Ask an admin to check XAI_BASE_URL."
            ) from None
        return answer.finish()


def _code(error: openai.APIError) -> str:
    if not isinstance(error, openai.APIStatusError):
        return "UNAVAILABLE"
    status = error.status_code
    return CODES.get(status, "UNAVAILABLE" if status >= 500 else f"HTTP {status}")
