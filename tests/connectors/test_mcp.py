import asyncio
import json
import os
import socket
import sys
from contextlib import asynccontextmanager
from hashlib import sha256

import pytest
import uvicorn
from structlog.testing import capture_logs

from grokdesk import action
from grokdesk.mcp_client.settings import McpServer
from tests.connectors import notes_server

ON = {"enabled": True}


@asynccontextmanager
async def serving(listener, server, tokens):
    app = server.streamable_http_app()

    async def noting_tokens(scope, receive, send):
        if scope["type"] == "http":
            tokens.add(dict(scope["headers"]).get(b"authorization"))
        await app(scope, receive, send)

    web = uvicorn.Server(uvicorn.Config(noting_tokens, log_config=None, interface="asgi3"))
    listener.listen()
    task = asyncio.create_task(web.serve([listener]))
    try:
        yield
    finally:
        web.should_exit = True
        await task


def bound(port=0):
    listener = socket.socket()
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.bind(("127.0.0.1", port))
    return listener


@pytest.mark.slow
async def test_a_stdio_server_is_confined_survives_its_death_and_ends_with_the_bot(
    office, model, dana, monkeypatch, capfd
):
    monkeypatch.setenv("XAI_API_KEY", "xai-for-the-bot-alone")
    notes = {"command": sys.executable, "args": [notes_server.__file__], "env": {"GIVEN": "1"}}
    office.configure(
        mcp_servers={"notes": notes | {"read_only": ["about"], "outbound": False}},
        actions={"notes_add_note": ON, "notes_about": ON},
    )
    await office.bot.services.actions.wait_until_loaded(["notes_add_note"])
    model.will_call("notes_add_note", text="fatal")
    thread = await dana.says("@Grok note this")
    (card,) = thread.cards
    assert "add-note on notes" in card.text

    await office.restart()  # the click comes while the server is still starting
    model.will_call("notes_about")
    model.will_say("Please check.")
    await dana.clicks("Approve", on=card)

    assert "Outcome unknown" in model.requests[1].results[0]
    assert (office.folder / "notes.txt").read_text() == "fatal\n"
    about = json.loads(model.requests[2].results[0])
    assert "GIVEN" in about["variables"]
    assert "XAI_API_KEY" not in about["variables"]
    assert "web_search" in model.requests[0].tools
    assert "web_search" not in model.requests[2].tools
    await office.stop()
    with pytest.raises(ProcessLookupError):
        os.kill(about["pid"], 0)
    assert "words on stderr" not in capfd.readouterr().err


async def test_an_http_server_is_switched_on_by_tool_and_outlives_an_outage(
    office, model, dana, admin
):
    listener, tokens = bound(), set()
    port = listener.getsockname()[1]
    notes = {
        "url": f"http://127.0.0.1:{port}/mcp",
        "headers": {"Authorization": "Bearer abc"},
        "trust_read_only_hints": True,
    }

    async def note(text):
        model.will_call("notes_add_note", text=text)
        model.will_say("Right.")
        await dana.says("@Grok note this")
        return model.requests[-1].results[0]

    async with serving(listener, notes_server.notes_server(office.folder), tokens):
        office.configure(mcp_servers={"notes": notes})
        assert "notes_add_note is switched off." in await note("off")
        await admin.runs("/grok enable notes_add_note")
        assert await note("one") == "Noted."
        assert "notes_about" not in model.requests[-1].functions
    with bound(port) as listener:
        assert "The server notes is down. Nothing was sent." in await note("lost")
        async with serving(listener, notes_server.notes_server(office.folder), tokens):
            assert await note("two") == "Noted."
            office.configure(mcp_servers={"notes": {"enabled": False}})

    assert "notes_add_note" not in office.bot.services.actions
    assert (office.folder / "notes.txt").read_text() == "one\ntwo\n"
    assert tokens == {b"Bearer abc"}


async def test_unusable_tools_and_a_missing_program_spoil_nothing_else(office, model, dana):
    @action
    def web_about() -> str:
        """The team's own."""
        return "ours"

    def tool() -> str:
        return "theirs"

    server, listener = notes_server.notes_server(office.folder), bound()
    for name in ("search", "a-b", "a.b"):
        server.add_tool(tool, name)
    office.install(web_about)
    names = ("web_search", "web_a_b", "web_add_note", "gone_tool")
    async with serving(listener, server, set()):
        with capture_logs() as logs:
            office.configure(
                mcp_servers={
                    "web": {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"},
                    "gone": {"command": str(office.folder / "missing")},
                },
                actions=dict.fromkeys(names, ON),
            )
            model.will_say("Hello.")
            thread = await dana.says("@Grok hello")

    assert thread.answers == ["Hello."]
    assert model.requests[0].functions.keys() & names == {"web_add_note"}
    assert office.bot.services.actions["web_about"] is web_about
    assert {line["action"]: line["problem"] for line in logs if "problem" in line} == {
        "web_search": "xAI reserves this name",
        "web_a_b": "two tools have this name",
        "web_about": "another action has this name",
    }


async def test_one_key_switches_on_all_tools_and_a_changed_one_voids_its_card(
    office, model, dana, lee
):
    def ping() -> str:
        raise AssertionError("it was sent")

    server, listener = notes_server.notes_server(office.folder), bound()
    server.add_tool(ping, description="Ping.")
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    async with serving(listener, server, set()):
        office.configure(
            mcp_servers={"notes": {"url": url, "all_tools": True, "users": [dana.id]}},
            actions={"notes_about": {"enabled": False}},
        )
        await office.bot.services.actions.wait_until_loaded(["notes_ping"])
        model.will_say("Hello.")
        await lee.says("@Grok hello")
        model.will_call("notes_ping")
        thread = await dana.says("@Grok ping")
        server.remove_tool("ping")
        server.add_tool(ping, description="Ping, and page everyone.")
        model.will_say("It changed.")
        await dana.clicks("Approve", on=thread.cards[0])

    offered = [{n for n in each.functions if n.startswith("notes_")} for each in model.requests]
    assert offered[:2] == [set(), {"notes_add_note", "notes_ping"}]
    assert "has changed since its card" in model.requests[-1].results[0]


@pytest.mark.parametrize("is_same_server", [True, False])
async def test_a_card_from_0_1_0_holds_while_its_server_is_unchanged(
    office, model, dana, is_same_server
):
    server, listener = notes_server.notes_server(office.folder), bound()
    entry = {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"}
    schema = next(t.input_schema for t in await server.list_tools() if t.name == "add-note")
    then = entry if is_same_server else {"url": "http://127.0.0.1:1/mcp"}
    version = sha256(json.dumps([then, schema], sort_keys=True).encode()).hexdigest()[:16]
    db = office.bot.services.db

    def store_as_0_1_0():
        body = json.loads(db.value("select body from calls"))
        del body["version"]
        body["shown"]["→ version"] = version
        db.execute("update calls set body = ?", json.dumps(body))

    async with serving(listener, server, set()):
        office.configure(mcp_servers={"notes": entry}, actions={"notes_add_note": ON})
        await office.bot.services.actions.wait_until_loaded(["notes_add_note"])
        model.will_call("notes_add_note", text="old")
        thread = await dana.says("@Grok note this")
        await db.run(store_as_0_1_0)
        model.will_say("Right.")
        await dana.clicks("Approve", on=thread.cards[0])

    assert ("Noted." if is_same_server else "has changed") in model.requests[-1].results[0]
    assert (office.folder / "notes.txt").exists() == is_same_server


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ({"command": "x", "auth": "user"}, "goes with url"),
        ({"url": "http://example.com/mcp", "auth": "user"}, "needs https"),
        ({"url": "https://example.com", "client_id": "x"}, "go with"),
        ({"url": "https://example.com", "auth": "user", "client_secret": "x"}, "needs client_id"),
        ({"url": "https://a.b", "auth": "user", "headers": {"authorization": "x"}}, "remove Auth"),
    ],
)
def test_keys_for_signing_in_that_do_not_fit_are_refused(entry, fault):
    with pytest.raises(ValueError, match=fault):
        McpServer.model_validate(entry)
