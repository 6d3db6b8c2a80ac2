import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest

from grokdesk import run_in_process
from grokdesk.documents.worker import MAX_MEMORY_BYTES


async def test_a_result_and_an_error_come_back_from_another_process():
    assert await run_in_process(os.getppid) == os.getpid()
    assert await run_in_process(print, "noise") is None
    with pytest.raises(ValueError, match="seven"):
        await run_in_process(int, "seven")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
async def test_a_worker_cannot_take_more_than_its_memory():
    with pytest.raises(MemoryError):
        await run_in_process(bytes, MAX_MEMORY_BYTES)


async def test_cancelling_ends_the_worker(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reading = asyncio.create_task(run_in_process(Path.read_bytes, pipe))
    with await asyncio.to_thread(pipe.open, "wb", buffering=0) as writer:
        reading.cancel()
        await asyncio.wait([reading])
        with pytest.raises(BrokenPipeError):
            writer.write(b"anyone there?")


@pytest.mark.slow
def test_starting_the_bot_loads_no_file_library():
    modules = "grokdesk.app, grokdesk_actions.create_report, grokdesk.features.table_jobs.feature"
    code = f"import sys, {modules}, grokdesk.mcp_client.content; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"openpyxl", "pypdf", "mammoth", "bs4", "PIL", "uharfbuzz"}.intersection(loaded)
