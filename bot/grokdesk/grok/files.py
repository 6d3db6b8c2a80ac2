"""Fetches and deletes the files that xAI's code execution makes."""

from contextlib import suppress

import grpc
import structlog
from xai_sdk import AsyncClient
from xai_sdk.proto import files_pb2

from grokdesk.errors import FileUnreadable

DOWNLOAD_SECONDS = 30
DELETE_SECONDS = 5

log = structlog.get_logger()


class GrokFiles:
    def __init__(self, client: AsyncClient) -> None:
        # The SDK's files.content() has no limit on size or time.
        self._stub = client.files._stub

    async def download(self, file_id: str, max_bytes: int) -> bytes:
        request = files_pb2.RetrieveFileContentRequest(file_id=file_id)
        call = self._stub.RetrieveFileContent(request, timeout=DOWNLOAD_SECONDS)
        content = bytearray()
        try:
            async for chunk in call:
                content += chunk.data
                if len(content) > max_bytes:
                    raise FileUnreadable(f"it is over the limit of {max_bytes // 10**6} MB")
        except grpc.aio.AioRpcError as error:
            log.warning("a file from code execution was not downloaded", code=error.code().name)
            raise FileUnreadable("xAI did not hand it over. Ask me to make it again") from None
        finally:
            call.cancel()
        return bytes(content)

    async def delete(self, file_id: str) -> None:
        with suppress(grpc.aio.AioRpcError):
            request = files_pb2.DeleteFileRequest(file_id=file_id)
            await self._stub.DeleteFile(request, timeout=DELETE_SECONDS)
