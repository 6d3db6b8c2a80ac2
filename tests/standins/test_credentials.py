import aiohttp
import pytest

from grokdesk.testing.slack import SlackStandIn
from grokdesk.testing.xai import XaiStandIn


def test_each_xai_stand_in_has_its_own_key():
    assert XaiStandIn().api_key != XaiStandIn().api_key


async def test_what_opens_one_slack_stand_in_does_not_open_another():
    other = SlackStandIn()
    async with SlackStandIn() as slack, aiohttp.ClientSession(slack.url) as http:
        assert slack.signing_secret != other.signing_secret
        for token in other.bot_token, other.app_token:
            reply = await http.post("/api/auth.test", data={"token": token})
            assert (await reply.json())["error"] == "invalid_auth"
        for path in "/socket", f"/socket/{other.ticket}/1":
            assert (await http.get(path)).status == 404
        for route in "upload", "respond":
            reply = await http.post(f"/{route}/{other.ticket}/1", json={})
            assert await reply.text() == "404: Not Found"


async def test_a_socket_url_works_once():
    async with SlackStandIn() as slack, aiohttp.ClientSession() as http:
        token = {"token": slack.app_token}
        reply = await http.post(f"{slack.url}/api/apps.connections.open", data=token)
        url = (await reply.json())["url"]
        async with http.ws_connect(url) as socket:
            assert (await socket.receive_json())["type"] == "hello"
        with pytest.raises(aiohttp.WSServerHandshakeError):
            await http.ws_connect(url)
