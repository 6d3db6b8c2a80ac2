"""Commands do not wait for, or keep in memory, libraries that they do not use."""

import os
import platform
import re
import subprocess
import sys

import pytest

from grokdesk.extras import deferring, without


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


def test_the_bot_loads_no_library_that_is_only_there(tmp_path):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "grokdesk", "run"],
        cwd=tmp_path,
        env={},  # so it stops for want of a key
        capture_output=True,
        text=True,
    )
    imported = set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
    assert {"sqlite_utils", "structlog", "xai_sdk"} <= imported
    assert not imported & {"jsonschema", "numpy.version", "rich.console", "urllib3"}


def test_a_library_is_hidden_only_within_the_block_and_only_if_not_loaded(monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    with without("colorsys", "re"):
        assert __import__("re") is re
        with pytest.raises(ImportError):
            __import__("colorsys")
    assert __import__("colorsys").rgb_to_hsv(0, 0, 0) == (0, 0, 0)


def test_a_deferred_library_is_loaded_at_its_first_use(monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    with deferring("colorsys"), deferring("re"):
        import colorsys

        assert __import__("re") is re
    assert "colorsys" not in sys.modules
    assert colorsys.rgb_to_hsv(0, 0, 0) == (0, 0, 0)
    assert colorsys.rgb_to_hsv is sys.modules["colorsys"].rgb_to_hsv
    assert sys.modules["re"] is re


def test_it_may_be_used_within_the_block_too(monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    with deferring("colorsys"):
        from colorsys import rgb_to_hsv
    assert rgb_to_hsv is sys.modules["colorsys"].rgb_to_hsv


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it is a setting of glibc's")
def test_large_blocks_go_back_to_the_system():
    script = """if True:
        from grokdesk.cli.run import _return_large_blocks
        def pages():
            return int(open("/proc/self/statm").read().split()[1])
        _return_large_blocks()
        b"x" * 2**24  # after which glibc would keep blocks of up to this size
        before, blocks = pages(), [b"x" * 2**22 for _ in range(8)]
        del blocks[:-1]
        print(pages() - before)
    """
    kept = int(subprocess.check_output([sys.executable, "-c", script])) * os.sysconf("SC_PAGESIZE")
    assert kept < 2 * 2**22
