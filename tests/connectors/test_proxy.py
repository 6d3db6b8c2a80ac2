import asyncio
from types import SimpleNamespace

import pytest

from grokdesk import proxy_for


@pytest.fixture
async def proxy(office, monkeypatch):
    """A proxy that refuses every tunnel, and an https address on loopback to ask it for."""
    asked = []

    async def refuse(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).decode())
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1") as server:
        address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        for name in "https_proxy", "no_proxy", "NO_PROXY":
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HTTPS_PROXY", f"http://{address}")
        yield SimpleNamespace(asked=asked, address=address, url=f"https://{address}/x")


async def test_https_goes_through_the_proxy_and_a_refused_tunnel_sent_nothing(
    proxy, office, model, dana
):
    http = {"description": "Ping.", "method": "POST", "url": proxy.url}
    rule = {"enabled": True, "approval": "none"}
    office.configure(
        actions={
            "ping": rule | {"http": http},
            "create_report": rule | {"options": {"webhook": {"url": proxy.url}}},
        }
    )
    model.will_call("ping")
    model.will_call("create_report", title="Q3", content="Up.", deliver=True)
    model.will_say("Neither worked.")
    await dana.says("@Grok send them")
    assert "Nothing was sent." in model.requests[1].results[-1]
    assert "not delivered" in model.requests[2].results[-1]

    office.configure(mcp_servers={"wiki": {"url": proxy.url}})
    model.will_call("wiki_search")
    model.will_say("It is down.")
    await dana.says("@Grok search")
    assert len(proxy.asked) >= 3
    assert all(each.startswith(f"CONNECT {proxy.address} ") for each in proxy.asked)


async def test_plain_http_and_a_listed_host_go_direct(proxy, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "inside.example")
    assert proxy_for("https://outside.example/a") == f"http://{proxy.address}"
    assert proxy_for("https://wiki.inside.example:8443/a") is None
    assert proxy_for("http://outside.example/a") is None
