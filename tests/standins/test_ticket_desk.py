import httpx2
import pytest
from mcp import Client
from mcp.client import oauth
from mcp.client.streamable_http import streamable_http_client

from grokdesk.testing.tickets import TicketDesk


@pytest.mark.parametrize("preset", [False, True])
async def test_the_librarys_client_signs_in_calls_refreshes_and_revokes(preset):
    async with TicketDesk(preset=preset, extra_tools=3) as desk:
        desk.add_ticket("dana", "Laptop")
        desk.add_ticket("lee", "Badge")
        known = oauth.RegisteredClient(
            issuer=desk.origin, client_id=desk.CLIENT_ID, client_secret=desk.CLIENT_SECRET
        )
        app = oauth.OAuthApp(
            "Test",
            store=oauth.InMemoryOAuthStore(),
            redirect_uri=desk.origin + "/back/{issuer_hash}",
            server_settings={desk.url: oauth.ServerSettings(client=known if preset else None)},
        )
        auth = app.auth(desk.url, user_id="U1")
        pending = await auth.start_authorization(session_id="s")
        await auth.finish_authorization(await desk.authorize(pending.url, "dana"), session_id="s")
        desk.authority.expire("dana")

        async with (
            httpx2.AsyncClient(auth=auth, trust_env=False) as http,
            Client(streamable_http_client(desk.url, http_client=http)) as client,
        ):
            assert len((await client.list_tools()).tools) == 5
            result = await client.call_tool("my_tickets", {})
            assert desk.open_connections

        assert result.content[0].text == "DESK-101: Laptop"
        assert desk.calls == [("dana", "my_tickets", {})]
        assert desk.authority.refreshed == ["dana"]
        await auth.delete_tokens()
        assert not desk.authority.signed_in()
