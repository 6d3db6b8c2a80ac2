import asyncio
import os
import pty
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE

import pytest

from grokdesk.demo.stories import STORIES
from grokdesk.demo.stories.football import SOURCES
from grokdesk.testing.xai import Say, XaiStandIn


async def start(folder, variables, *options, **streams):
    environment = {"PATH": os.environ["PATH"], "COLUMNS": "100", "PYTHONUTF8": "1"} | variables
    return await asyncio.create_subprocess_exec(
        sys.executable, "-m", "grokdesk", "demo", *options, cwd=folder, env=environment, **streams
    )


async def output_of_demo(folder, **variables):
    demo = await start(folder, variables, stdin=DEVNULL, stdout=PIPE, stderr=PIPE)
    output, errors = await demo.communicate()
    assert (demo.returncode, errors) == (0, b"")
    return output.decode()


@pytest.mark.slow
async def test_the_story_plays_in_order_and_uses_none_of_the_users_settings(tmp_path):
    connections = []

    def note(_, writer):
        connections.append(writer)
        writer.close()

    async with await asyncio.start_server(note, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        rest = await output_of_demo(
            tmp_path,
            **dict.fromkeys(["HTTPS_PROXY", "http_proxy", "SLACK_API_URL"], url),
            SLACK_BOT_TOKEN="xoxb-mine",
            GROKDESK_DATABASE="mine.db",
        )

    for expected in [
        "The model is scripted",
        "@Grok find the latest Ligue 1 results",
        "Searching the web",
        "(invented results)",
        "[ Approve ]  [ Edit ]  [ Deny ]",
        "Dana clicks Approve",
        "Grok · #team",
        SOURCES[0],
        "started again",
        "@Grok now make that a report",
        "File: ligue-1-round-up.md",
        "the same chain continue",
        "Omar · #it-help",
        "@Grok how did we fix VPN error 809?",
        "L2TP to SSTP",
        "2. Lee in #it-help",
        "full refund",
        "Monitor · #alerts",
        "Likely cause",
        "Last time: Lee wrote",
        "never closed it",
        "Roll checkout back to release 4.17?",
        "Rolled checkout back",
        "/grok run incident-review",
        "Read the playbook",
        "Remember this for #general?",
        "a note that Dana saved",
        "Connect your Tickets account",
        "Dana signs in at the desk",
        "DESK-101: Laptop battery",
        "Filed DESK-106, in your name",
        "File: e-bike-batteries",
        "Searched X",
        "for at most $3.00",
        "Researching on the web",
        "File: should-we-sell-cargo-bikes.md",
        "We refund any bike",
        "Grok · #alerts",
        "Ran code",
        "compare with our internal data",
        "-- 2 rows",
    ]:
        assert expected in rest
        rest = rest.partition(expected)[2]
    assert connections == []
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
async def test_a_key_in_dotenv_selects_that_model_even_if_it_ignores_the_story(tmp_path):
    async with XaiStandIn() as xai:
        xai.responder = lambda _: [Say("No [/bold] football [red]today\x1b[2J.")]
        (tmp_path / ".env").write_text("".join(f"{k}={v}\n" for k, v in xai.environment.items()))
        output = await output_of_demo(tmp_path)

    assert len(xai.requests) == sum(len(story.asks) for story in STORIES)
    assert f"real Grok, at {xai.host}" in output
    assert "No [/bold] football [red]today" in output
    assert "no card" in output
    for absent in ("\x1b", "scripted", "same chain", xai.api_key):
        assert absent not in output


@pytest.mark.parametrize("leave", [b"quit\n", b"\x04", signal.SIGINT], ids=repr)
@pytest.mark.slow
async def test_at_a_terminal_it_takes_typing_and_leaves_cleanly(tmp_path, leave):
    ours, theirs = pty.openpty()
    demo = await start(tmp_path, {}, "--terminal", stdin=theirs, stdout=theirs, stderr=PIPE)
    os.close(theirs)
    shown = asyncio.StreamReader(limit=2**20)
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(shown), os.fdopen(ours, "rb", 0)
    )
    try:
        await shown.readuntil(b"thread> ")
        os.write(ours, b"/grok what is [/b] <this>?\n")
        assert b"I am a scripted model" in await shown.readuntil(b"thread> ")
        if isinstance(leave, bytes):
            os.write(ours, leave)
        else:
            demo.send_signal(leave)
        _, errors = await demo.communicate()
        assert (demo.returncode, errors) == (0, b"")
    finally:
        transport.close()
        if demo.returncode is None:
            demo.kill()


@pytest.mark.slow
async def test_at_a_terminal_it_prints_the_address_and_opens_the_browser(tmp_path):
    opened = asyncio.Queue()
    browser = tmp_path / "browser"
    async with await asyncio.start_unix_server(
        lambda reader, _: opened.put_nowait(reader), tmp_path / "s"
    ):
        browser.write_text(
            f"#!{sys.executable}\nimport socket, sys, urllib.request\n"
            "s = socket.socket(socket.AF_UNIX); s.connect('s')\n"
            "s.send(urllib.request.urlopen(sys.argv[1]).url.encode())\n"
        )
        browser.chmod(0o700)
        ours, theirs = pty.openpty()
        variables = {"BROWSER": str(browser)}
        demo = await start(tmp_path, variables, stdin=theirs, stdout=theirs, stderr=PIPE)
        ended, visit = asyncio.create_task(demo.communicate()), asyncio.create_task(opened.get())
        try:
            await asyncio.wait([ended, visit], return_when=asyncio.FIRST_COMPLETED)
            assert not ended.done(), ended.result()
            address = await visit.result().read()
            assert b"playground: " + address in os.read(ours, 4096)
            assert address.startswith(b"http://127.0.0.1:")
        finally:
            if demo.returncode is None:
                demo.send_signal(signal.SIGINT)
            _, errors = await ended
            os.close(ours)
            os.close(theirs)
    assert (demo.returncode, errors) == (0, b"")
