import aiohttp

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
        for path in "/socket", f"/socket/{other.ticket}":
            assert (await http.get(path)).status == 404
        for route in "upload", "respond":
            reply = await http.post(f"/{route}/{other.ticket}/1", json={})
            assert await reply.text() == "404: Not Found"
        async with http.ws_connect(f"/socket/{slack.ticket}") as socket:
            assert (await socket.receive_json())["type"] == "hello"
