"""The socket comes back or the bot stops, and everything for Slack goes by the proxy."""

import asyncio

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from grokdesk.app import running
from grokdesk.config import Environment
from grokdesk.errors import SetupError
from grokdesk.slack import probe, transport
from grokdesk.slack.api import SlackApi, open_session
from grokdesk.slack.download import download
from grokdesk.testing.slack import SlackStandIn


@pytest.fixture
async def impatient(office, monkeypatch):
    monkeypatch.setattr(transport, "PING_SECONDS", 0.1)
    await office.restart()


async def test_each_handshake_has_a_fresh_url(impatient, slack, model, dana):
    await slack.until(lambda: slack.connected)
    slack.redeliver = True  # the SDK may reconnect twice: for the request, and for the close
    slack.fail("socket", 503, times=2)
    await slack.refresh_sockets()
    await slack.until(lambda: slack.connected)
    model.will_say("Still here.")
    assert (await dana.says("@Grok hello")).answers == ["Still here."]


@pytest.mark.parametrize("broken", ["socket", "apps.connections.open"])
async def test_a_bot_that_stays_deaf_stops(office, slack, monkeypatch, broken):
    monkeypatch.setattr(transport, "PING_SECONDS", 0.05)
    monkeypatch.setattr(transport, "MAX_DISCONNECTED_SECONDS", 0.3)
    await office.stop()
    with pytest.raises(SetupError, match="No Socket Mode connection"):
        async with running(Environment.of(office.environment), office.manifest_file):
            slack.fail(broken, 503, times=None)
            await slack.refresh_sockets()
            await asyncio.Event().wait()


@pytest.mark.parametrize("no_proxy", ["", "127.0.0.1"])
async def test_every_request_obeys_the_proxy_variables(monkeypatch, no_proxy):
    relayed = []

    async def relay(request):
        assert request.raw_path.startswith(slack.url)
        relayed.append(request.path.split("/")[1])
        body = await request.read()
        asked = direct.request(request.method, request.raw_path, headers=request.headers, data=body)
        async with asked as answer:
            return web.Response(body=await answer.read(), content_type=answer.content_type)

    async with (
        SlackStandIn() as slack,
        aiohttp.ClientSession() as direct,
        RawTestServer(relay) as proxy,
    ):
        monkeypatch.setenv("HTTPS_PROXY", str(proxy.make_url("")))
        monkeypatch.setenv("no_proxy", no_proxy)
        dana, api_url = slack.add_user("dana"), f"{slack.url}/api/"
        await probe.installation(slack.bot_token, api_url)
        async with open_session() as session:
            api = SlackApi(slack.bot_token, api_url, session)
            ticket = await api.call("files.getUploadURLExternal", filename="a.txt", length=1)
            await api.post_to_url(ticket["upload_url"], data=b"a")
            assert await download(api, slack.add_file("b.txt", b"b").to_json(), 10) == b"b"
            url = slack.response_url(dana, slack.dm(dana))["response_url"]
            await api.post_to_url(url, json={"text": "Hello"})
    assert relayed == ([] if no_proxy else ["api", "api", "upload", "files-pri", "respond"])
