"""The Batch and Files services. Rows are answered as live requests are, when they are added."""

import hashlib
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from uuid import uuid4

from google.protobuf.empty_pb2 import Empty
from grpc import StatusCode
from xai_sdk.chat import Response
from xai_sdk.proto import batch_pb2, batch_pb2_grpc, chat_pb2, files_pb2, files_pb2_grpc

from grokdesk.testing.xai.batch_lines import requests_in
from grokdesk.testing.xai.chunks import Chunk
from grokdesk.testing.xai.mishaps import Context, Mishaps, Refusal, rpc
from grokdesk.testing.xai.script import Fail, Gate, Pause
from grokdesk.testing.xai.seen import Seen

BATCH_MODELS = ("grok-4.3", "grok-4.20")
DEFAULT_PAGE = 100
MAX_PAGE = 1000
Steps = Sequence[Chunk | Gate | Pause | Fail]


@dataclass
class Batch:
    proto: batch_pb2.Batch
    digests: dict[str, bytes] = field(default_factory=dict)
    pending: dict[str, Seen] = field(default_factory=dict)
    late: dict[str, Seen] = field(default_factory=dict)
    results: dict[str, bytes] = field(default_factory=dict)  # serialised, to stay light


class BatchService(batch_pb2_grpc.BatchMgmtServicer, files_pb2_grpc.FilesServicer, Mishaps):
    """A scripted Fail becomes that row's error. Gates and pauses in a script are passed over."""

    def __init__(
        self,
        api_key: str,
        problems: list[str],
        fault_in: Callable[[Seen], str | None],
        perform: Callable[[Seen], Steps],
    ) -> None:
        Mishaps.__init__(self, api_key, problems)
        self.all: dict[str, Batch] = {}
        self.files: dict[str, bytes] = {}
        self.requests: list[Seen] = []
        self.keep_requests = True
        self.charges = Counter[str]()  # by request id, over all batches
        self.ticks = 0
        self.page_size = MAX_PAGE
        self.late_successes = 0  # cancelled rows that succeed once the results have been read
        self.unseen_readings = 0  # so many listings give each result as "not yet visible"
        self._held: Callable[[Seen], bool] | None = None
        self._fault_in = fault_in
        self._perform = perform

    @property
    def pending(self) -> int:
        return sum(len(batch.pending) for batch in self.all.values())

    def hold(self, which: Callable[[Seen], bool] = lambda _: True) -> None:
        """Leave requests pending as they are added."""
        self._held = which

    def release(self, count: int | None = None) -> None:
        """Answer so many pending requests or, by default, all of them and all that follow."""
        if count is None:
            self._held = None
        waiting = [(batch, id_) for batch in self.all.values() for id_ in batch.pending]
        for batch, id_ in waiting[:count]:
            batch.proto.state.num_pending -= 1
            self._answer(batch, id_, batch.pending.pop(id_))

    def cancel_by_xai(self, reason: str) -> None:
        """Cancel every batch that has something pending."""
        for batch in self.all.values():
            if batch.pending:
                self._cancel(batch, reason)

    @rpc
    def CreateBatch(self, request: batch_pb2.CreateBatchRequest) -> batch_pb2.Batch:
        if request.input_file_id and request.input_file_id not in self.files:
            raise Refusal(StatusCode.NOT_FOUND, "File not found")
        proto = batch_pb2.Batch(
            batch_id=f"batch_{uuid4()}", name=request.name, input_file_id=request.input_file_id
        )
        batch = self.all[proto.batch_id] = Batch(proto)
        if request.input_file_id:
            try:
                self._add(batch, requests_in(self.files[request.input_file_id]))
            except (Refusal, ValueError, LookupError) as fault:
                self._cancel(batch, f"JSONL file validation failed: {fault}")
        return proto

    @rpc
    def AddBatchRequests(self, request: batch_pb2.AddBatchRequestsRequest) -> Empty:
        batch = self._batch(request.batch_id)
        if batch.proto.HasField("cancel_time"):
            raise Refusal(StatusCode.PERMISSION_DENIED, "The batch is cancelled.", is_problem=False)
        if batch.proto.input_file_id:
            raise Refusal(StatusCode.FAILED_PRECONDITION, "A batch from a file is sealed.")
        self._add(batch, request.batch_requests)
        return Empty()

    @rpc
    def GetBatch(self, request: batch_pb2.GetBatchRequest) -> batch_pb2.Batch:
        return self._batch(request.batch_id).proto

    @rpc
    def CancelBatch(self, request: batch_pb2.CancelBatchRequest) -> batch_pb2.Batch:
        batch = self._batch(request.batch_id)
        if not batch.proto.HasField("cancel_time"):
            self._cancel(batch)
        return batch.proto

    @rpc
    def ListBatches(self, request: batch_pb2.ListBatchesRequest) -> batch_pb2.ListBatchesResponse:
        start, end = self._page(request.limit, request.pagination_token, len(self.all))
        batches = [batch.proto for batch in islice(self.all.values(), start, end)]
        return batch_pb2.ListBatchesResponse(
            batches=batches[::-1], pagination_token=str(start) if start else None
        )

    @rpc
    def ListBatchResults(
        self, request: batch_pb2.ListBatchResultsRequest
    ) -> batch_pb2.ListBatchResultsResponse:
        batch = self._batch(request.batch_id)
        start, end = self._page(request.limit, request.pagination_token, len(batch.results))
        results = list(islice(batch.results.values(), start, end))
        if self.unseen_readings and results:
            self.unseen_readings -= 1
            unseen = Fail(StatusCode.NOT_FOUND, "The result is not yet visible.")
            results = [_failed(id_, unseen) for id_ in islice(batch.results, start, end)]
        while batch.late and not start:
            batch.proto.state.num_cancelled -= 1
            self._answer(batch, *batch.late.popitem())
        return batch_pb2.ListBatchResultsResponse(
            results=map(batch_pb2.BatchResult.FromString, reversed(results)),
            pagination_token=str(start) if start else None,
        )

    async def UploadFile(
        self, chunks: AsyncIterator[files_pb2.UploadFileChunk], context: Context
    ) -> files_pb2.File:
        content = b"".join([chunk.data async for chunk in chunks])

        def keep() -> files_pb2.File:
            self.files[file_id := f"file_{uuid4()}"] = content
            return files_pb2.File(id=file_id, size=len(content))

        # On a plaintext channel, the SDK sends no key with an upload.
        return await self.serve("UploadFile", keep, context, needs_key=False)

    async def RetrieveFileContent(
        self, request: files_pb2.RetrieveFileContentRequest, context: Context
    ) -> AsyncIterator[files_pb2.FileContentChunk]:
        content = await self.serve(
            "RetrieveFileContent", lambda: self._file(request.file_id), context
        )
        for start in range(0, len(content), 2**20):
            yield files_pb2.FileContentChunk(data=content[start : start + 2**20])

    @rpc
    def DeleteFile(self, request: files_pb2.DeleteFileRequest) -> files_pb2.DeleteFileResponse:
        self._file(request.file_id)
        del self.files[request.file_id]
        return files_pb2.DeleteFileResponse(id=request.file_id, deleted=True)

    def _file(self, file_id: str) -> bytes:
        if file_id not in self.files:
            raise Refusal(StatusCode.NOT_FOUND, f"File {file_id} not found", is_problem=False)
        return self.files[file_id]

    def _batch(self, batch_id: str) -> Batch:
        if batch_id not in self.all:
            raise Refusal(StatusCode.NOT_FOUND, f"Batch {batch_id} not found")
        return self.all[batch_id]

    def _page(self, limit: int, token: str, total: int) -> tuple[int, int]:
        """Pages run from the newest back."""
        if limit > MAX_PAGE:
            raise Refusal(StatusCode.INVALID_ARGUMENT, f"The limit is at most {MAX_PAGE}.")
        end = int(token or total)
        return max(0, end - min(limit or DEFAULT_PAGE, self.page_size)), end

    def _add(self, batch: Batch, requests: Sequence[batch_pb2.BatchRequest]) -> None:
        digests: dict[str, bytes] = {}
        new: dict[str, Seen] = {}
        for request in requests:
            id_, body = request.batch_request_id or str(uuid4()), request.completion_request
            digest = hashlib.sha256(body.SerializeToString(deterministic=True)).digest()
            if batch.digests.get(id_, digests.setdefault(id_, digest)) != digest:
                raise Refusal(StatusCode.FAILED_PRECONDITION, f"{id_} exists with another body.")
            if id_ not in batch.digests:
                new[id_] = self._admitted(body)
        batch.digests |= digests
        batch.proto.state.num_requests += len(new)
        for id_, seen in new.items():
            if self.keep_requests:
                self.requests.append(seen)
            if self._held and self._held(seen):
                batch.pending[id_] = seen
                batch.proto.state.num_pending += 1
            else:
                self._answer(batch, id_, seen)

    def _admitted(self, body: chat_pb2.GetCompletionsRequest) -> Seen:
        if not body.model.startswith(BATCH_MODELS):
            reason = f"Model {body.model} is not supported for batch processing."
            raise Refusal(StatusCode.INVALID_ARGUMENT, reason, is_problem=False)
        if body.previous_response_id:
            raise Refusal(StatusCode.INVALID_ARGUMENT, "A batch request needs its full history.")
        seen = Seen(body, str(uuid4()), ())
        if fault := self._fault_in(seen):
            raise Refusal(StatusCode.INVALID_ARGUMENT, fault)
        return seen

    def _answer(self, batch: Batch, id_: str, seen: Seen) -> None:
        try:
            steps = self._perform(seen)
        except Exception as error:
            self.problems.append(f"Bad script: {error!r}")
            steps = [Fail(StatusCode.FAILED_PRECONDITION, self.problems[-1])]
        if failure := next((step for step in steps if isinstance(step, Fail)), None):
            batch.proto.state.num_error += 1
            batch.results[id_] = _failed(id_, failure)
            return
        response = Response(chat_pb2.GetChatCompletionResponse(), None)
        for step in steps:
            if isinstance(step, Chunk):
                response.process_chunk(step)
        result = batch_pb2.BatchResult(batch_request_id=id_)
        result.response.completion_response.CopyFrom(response.proto)
        batch.results[id_] = result.SerializeToString()
        batch.proto.state.num_success += 1
        batch.proto.cost_breakdown.total_cost_usd_ticks += response.usage.cost_in_usd_ticks
        self.ticks += response.usage.cost_in_usd_ticks
        self.charges[id_] += 1

    def _cancel(self, batch: Batch, reason: str = "") -> None:
        batch.proto.cancel_time.GetCurrentTime()
        batch.proto.cancel_by_xai_message = reason
        batch.late = dict(islice(batch.pending.items(), self.late_successes))
        for id_ in batch.pending:
            batch.results[id_] = _failed(id_, Fail(StatusCode.CANCELLED, "Cancelled"))
        batch.proto.state.num_cancelled += len(batch.pending)
        batch.proto.state.num_pending = 0
        batch.pending.clear()


def _failed(id_: str, failure: Fail) -> bytes:
    result = batch_pb2.BatchResult(batch_request_id=id_)
    result.error.code, result.error.message = failure.code.value[0], failure.details
    return result.SerializeToString()
