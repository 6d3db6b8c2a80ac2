"""Commands that call no service do not wait for an SDK to be imported."""

import os
import re
import subprocess
import sys

import pytest


@pytest.mark.sqlite
@pytest.mark.parametrize(
    "command", ["usage", "audit", "backup copy.db", "slack-manifest", "knowledge search vpn"]
)
async def test_no_sdk_is_imported(office, command):
    await office.stop()
    done = subprocess.run(  # noqa: ASYNC221
        [sys.executable, "-X", "importtime", "-m", "grokdesk", *command.split()],
        cwd=office.folder,
        env=os.environ | office.environment,
        capture_output=True,
        text=True,
        check=True,
    )
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "click" in imported
    assert not imported & {"aiohttp", "grpc", "mcp", "openai", "psycopg", "slack_sdk", "xai_sdk"}
