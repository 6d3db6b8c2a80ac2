"""A client for xAI's Batch API."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

import grpc
from xai_sdk import AsyncClient
from xai_sdk.proto import batch_pb2

from grokdesk.errors import ModelError
from grokdesk.grok.batch_results import is_visible, parse_result
from grokdesk.grok.failures import BATCH_RULES, failure, redacted
from grokdesk.grok.protocol import request_for
from grokdesk.records import BatchPage, BatchStatus, Prompt

CALL_SECONDS = 120
UPLOAD_SECONDS = 900
UPLOAD_KEPT_SECONDS = 7 * 86400  # by default, xAI keeps a file for ever
MAX_ADD_BYTES = 20 * 2**20 - 1024  # the SDK's cap, less the batch's id
FRAMING_BYTES = 8
PAGE_SIZE = 1000
# A researched result can be large, and a page over the SDK's cap cannot be received at all.
RESULT_PAGE_SIZES = (250, 25, 1)


class GrokBatches:
    def __init__(self, client: AsyncClient, api_key: str) -> None:
        self._client = client
        self._api_key = api_key

    async def create(self, name: str, file_id: str | None = None) -> str:
        async with self._translating_errors():
            return (await self._client.batch.create(name, input_file_id=file_id)).batch_id

    async def upload(self, path: Path) -> str:
        """Send a JSONL file of requests, and return the id from which to create its batch."""
        async with self._translating_errors(UPLOAD_SECONDS):
            return (
                await self._client.files.upload(str(path), expires_after=UPLOAD_KEPT_SECONDS)
            ).id

    async def find(self, name: str) -> str | None:
        """Return the id of the batch with this name, if there is one."""
        token = None
        while True:
            async with self._translating_errors():
                page = await self._client.batch.list(PAGE_SIZE, token)
            found = next((batch.batch_id for batch in page.batches if batch.name == name), None)
            if found or not (token := page.pagination_token):
                return found

    async def add(self, batch: str, requests: Sequence[tuple[str, Prompt]]) -> None:
        for part in _split_by_size(self._request(id_, prompt) for id_, prompt in requests):
            async with self._translating_errors():
                await self._client.batch.add(batch, part)

    async def status(self, batch: str) -> BatchStatus:
        async with self._translating_errors():
            found = await self._client.batch.get(batch)
        return BatchStatus(
            requests=found.state.num_requests,
            pending=found.state.num_pending,
            succeeded=found.state.num_success,
            failed=found.state.num_error,
            cancelled=found.state.num_cancelled,
            ticks=found.cost_breakdown.total_cost_usd_ticks,
            is_cancelled=found.HasField("cancel_time") or bool(found.cancel_by_xai_message),
            reason=redacted(found.cancel_by_xai_message, self._api_key),
        )

    async def results(self, batch: str, token: str = "") -> BatchPage:
        """Return a page of results, without those that xAI cannot show yet."""
        async with self._translating_errors():
            page = await self._results_page(batch, token, *RESULT_PAGE_SIZES)
        results = tuple(
            parse_result(result, self._client) for result in page.results if is_visible(result)
        )
        return BatchPage(results, page.pagination_token)

    async def cancel(self, batch: str) -> None:
        async with self._translating_errors():
            await self._client.batch.cancel(batch)

    async def _results_page(
        self, batch: str, token: str, size: int, *smaller: int
    ) -> batch_pb2.ListBatchResultsResponse:
        """Fetch a page, trying each smaller size while it is too large to receive."""
        try:
            return (await self._client.batch.list_batch_results(batch, size, token or None)).proto
        except grpc.aio.AioRpcError as error:
            if smaller and "larger than max" in (error.details() or ""):
                return await self._results_page(batch, token, *smaller)
            raise

    def _request(self, id_: str, prompt: Prompt) -> batch_pb2.BatchRequest:
        whole = replace(prompt, store=False, previous_response_id="")
        return batch_pb2.BatchRequest(
            batch_request_id=id_, completion_request=request_for(self._client, whole)
        )

    @asynccontextmanager
    async def _translating_errors(self, seconds: float = CALL_SECONDS) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise failure("DEADLINE_EXCEEDED", "", self._api_key, BATCH_RULES) from None
        except grpc.aio.AioRpcError as error:
            code, details = error.code().name, error.details() or ""
            raise failure(code, details, self._api_key, BATCH_RULES) from None


def _split_by_size(
    requests: Iterable[batch_pb2.BatchRequest],
) -> Iterator[list[batch_pb2.BatchRequest]]:
    part: list[batch_pb2.BatchRequest] = []
    room = MAX_ADD_BYTES
    for request in requests:
        size = request.ByteSize() + FRAMING_BYTES
        if size > MAX_ADD_BYTES:
            raise ModelError(f"Request {request.batch_request_id} is over xAI's limit of 20 MiB.")
        if size > room:
            yield part
            part, room = [], MAX_ADD_BYTES
        part.append(request)
        room -= size
    if part:
        yield part
