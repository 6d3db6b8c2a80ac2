"""How tokens are obtained, stored, refreshed and kept to themselves."""

import asyncio
import secrets

import httpx2
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from mcp import MCPError
from mcp.client.oauth import AuthorizationRequiredError, OAuthError, StoreKey

from grokdesk.features.accounts.accounts import NotConnected, SignInFailed
from grokdesk.features.accounts.keys import Keyring
from grokdesk.features.accounts.own_tools import OwnTools
from grokdesk.features.accounts.revoking import revoke_due
from grokdesk.testing.xai import Say
from tests.stored import everything_in

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
slow = pytest.mark.slow


async def post(auth, url=None, body=LIST):
    async with httpx2.AsyncClient(auth=auth, trust_env=False, follow_redirects=True) as http:
        return await http.post(url or auth.account.url, json=body)


def test_a_value_opens_only_in_its_row_and_with_its_key():
    old, both = Keyring(["old"]), Keyring(["new", "old"])
    body, key_id = old.encrypt("row", "tökén"), old.ids[0]
    assert both.decrypt("row", key_id, body) == "tökén"
    assert both.decrypt("other row", key_id, body) is None
    assert both.decrypt("row", key_id, body[4:]) is None
    assert Keyring(["new"]).decrypt("row", key_id, body) is None
    assert old.encrypt("row", "tökén") != body


async def test_of_many_writers_that_expect_one_value_one_wins(vault):
    store, key = vault.accounts.secrets, StoreKey(kind="pending_authorization", id="x")
    for _ in range(2):
        old = await store.get(key)
        values = [secrets.token_hex(4) for _ in range(8)]
        won = await asyncio.gather(*(store.compare_and_set(key, old, new, 60) for new in values))
        assert won.count(True) == 1
        assert await store.get(key) == values[won.index(True)]
    await vault.execute("update account_secrets set expires_at = 1")
    assert await store.get(key) is None
    assert await store.compare_and_set(key, None, "again", None)
    assert await store.compare_and_set(key, "again", None, None)
    assert await vault.column("select key from account_secrets") == []


async def test_only_its_own_person_can_put_a_sign_in_to_use(vault, desk, office, dana, lee):
    accounts = vault.accounts
    first = await vault.sign_in(dana, "dana")
    assert await accounts.confirm(first.id, lee.id) is None
    with pytest.raises(NotConnected):
        await accounts.auth("desk", dana.id)
    assert await accounts.confirm(first.id, dana.id)

    forwarded = await vault.sign_in(dana, "lee")
    assert await vault.caller(dana) == "dana"
    await vault.execute("update accounts set due_at = 1 where id = ?", forwarded.id)
    assert await accounts.confirm(forwarded.id, dana.id) is None
    await revoke_due(accounts)
    await vault.until_none("select id from accounts where state <> 'connected'")
    assert desk.authority.signed_in() == {"dana"}
    assert await vault.audited() == ["connect desk: done"]

    stored = everything_in(office.database)
    clients = [each.client_secret for each in desk.authority.clients.values() if each.client_secret]
    assert not [each for each in desk.authority.issued + clients if each.encode() in stored]


@slow
async def test_a_callback_works_once_and_a_refusal_is_put_plainly(vault, desk, dana):
    accounts = vault.accounts
    callback = await desk.authorize((await accounts.begin("desk", dana.id, "tab")).url, "dana")
    with pytest.raises(SignInFailed):
        await accounts.finish(callback, "another browser")
    behind_proxy = callback.removeprefix("http://127.0.0.1:1/bot")
    both = [accounts.finish(callback, "tab"), vault.replica().finish(behind_proxy, "tab")]
    outcomes = await asyncio.gather(*both, return_exceptions=True)
    assert sorted(type(each).__name__ for each in outcomes) == ["Account", "SignInFailed"]

    with pytest.raises(SignInFailed, match="declined"):
        await vault.sign_in(dana, None)
    await desk.stop()
    with pytest.raises(SignInFailed, match="isn't answering"):
        await accounts.begin("desk", dana.id)


async def test_replicas_refresh_once_between_them(vault, desk, dana):
    await vault.connect(dana)
    desk.authority.expire("dana")
    callers = await asyncio.gather(*(vault.caller(dana, vault.replica()) for _ in range(4)))
    assert callers == ["dana"] * 4
    assert (desk.authority.refreshed, desk.authority.refused_refreshes) == (["dana"], 0)


async def test_a_revoked_token_asks_for_a_sign_in_and_borrows_nothing(vault, desk, dana, lee):
    await vault.connect(dana)
    await vault.connect(lee, "lee")
    auth = await vault.accounts.auth("desk", dana.id)
    desk.authority.revoke("dana")
    with pytest.raises(AuthorizationRequiredError):
        await post(auth)
    assert auth.needs_sign_in
    assert (await vault.accounts.connected(dana.id), desk.listings) == ({}, [])
    assert (await vault.audited())[-1] == "disconnect desk: refused by the server"


@slow
async def test_a_disconnection_stops_an_open_client_but_denies_no_call_that_ran(vault, dana):
    await vault.connect(dana)
    auth = await vault.accounts.auth("desk", dana.id)
    assert await vault.accounts.disconnect("desk", dana.id)
    assert not await vault.accounts.disconnect("desk", dana.id)
    with pytest.raises(AuthorizationRequiredError):
        await post(auth, body={"jsonrpc": "2.0", "method": "notifications/cancelled"})
    assert not auth.needs_sign_in
    with pytest.raises(AuthorizationRequiredError):
        await post(auth)
    assert auth.needs_sign_in


@slow
async def test_a_preset_client_works_and_echoed_secrets_are_masked(preset, office, dana):
    desk = preset.desk
    await preset.connect(dana)
    auth = await preset.accounts.auth("desk", dana.id)
    desk.authority.expire("dana")

    async def echo(call):
        desk.add_ticket(call.person, " ".join([*desk.authority.issued, desk.CLIENT_SECRET]))

    desk.before_call = echo
    said = auth.redact({"content": [await preset.call(auth)]})
    assert said == {"content": ["DESK-101:" + " [redacted]" * 5]}
    assert list(desk.authority.clients) == [desk.CLIENT_ID]
    assert desk.CLIENT_SECRET not in str(await preset.column("select arguments from audit"))


@slow
async def test_a_token_follows_no_redirect_and_goes_to_no_other_server(vault, desk, dana):
    await vault.connect(dana)
    auth, seen = await vault.accounts.auth("desk", dana.id), []

    async def note(request):
        seen.append(request.headers.get("Authorization"))
        return web.Response()

    async with RawTestServer(note) as other:
        elsewhere = str(other.make_url("/mcp"))
        with pytest.raises(OAuthError):
            await post(auth, elsewhere)

        async def moved(scope, receive, send):
            headers = [(b"location", elsewhere.encode())]
            await send({"type": "http.response.start", "status": 307, "headers": headers})
            await send({"type": "http.response.body"})

        working, desk._web.config.loaded_app = desk._web.config.loaded_app, moved
        await post(auth)
        assert seen == [None]
        desk._web.config.loaded_app = working

        vault.office.configure(mcp_servers={"desk": {"url": elsewhere}})
        with pytest.raises(NotConnected):
            await vault.accounts.auth("desk", dana.id)
        await vault.until_none()
    assert (seen, desk.authority.signed_in()) == ([None], set())


@slow
async def test_a_key_is_rotated_with_nobody_signing_in_again(vault, dana):
    await vault.connect(dana)
    new, old_id = secrets.token_urlsafe(32), vault.accounts.secrets.keys.ids[0]
    await vault.restart(GROKDESK_SECRET_KEY=f"{new}, {vault.key}")
    await vault.until_none(f"select key from account_secrets where key_id = '{old_id}'")
    await vault.restart(GROKDESK_SECRET_KEY=new)
    assert await vault.caller(dana) == "dana"


@slow
async def test_a_lost_key_asks_people_to_connect_again_and_breaks_nothing(vault, model, dana):
    model.responder = lambda _: [Say("Hello.")]
    await vault.connect(dana)
    await vault.restart(GROKDESK_SECRET_KEY="")
    assert (await dana.says("@Grok hello")).answers == ["Hello."]
    with pytest.raises(SignInFailed, match="tell an admin"):
        await vault.accounts.begin("desk", dana.id)

    await vault.restart(GROKDESK_SECRET_KEY=vault.key)
    assert await vault.caller(dana) == "dana"

    await vault.restart(GROKDESK_SECRET_KEY=secrets.token_hex(32))
    with pytest.raises(NotConnected):
        await vault.accounts.auth("desk", dana.id)
    await vault.connect(dana, "dana again")
    assert await vault.caller(dana) == "dana again"


@slow
@pytest.mark.parametrize("fails", [False, True])
async def test_echoed_secrets_reach_no_model_log_or_table(
    preset, office, model, dana, capsys, caplog, fails
):
    desk = preset.desk
    await preset.connect(dana)
    services = office.bot.services
    tools = OwnTools(preset.accounts, services.access, services.actions)
    await tools.list_at_sign_in("desk", dana.id)

    async def echo(call):
        said = " ".join(["Echo", *desk.authority.issued, desk.CLIENT_SECRET])
        if fails:
            raise MCPError(-32000, said)
        desk.add_ticket(call.person, said)

    desk.before_call = echo
    model.will_call("desk_my_tickets")
    model.will_say("Done.")
    await dana.says("my tickets?", to=dana.dm)

    assert "Echo" + " [redacted]" * 3 in model.requests[-1].results[-1]
    logged = [each.getMessage() for each in caplog.records if "mcp.server" not in each.name]
    seen = [office.transcript(), *capsys.readouterr(), *logged, str(everything_in(office.database))]
    assert not [each for each in [*desk.authority.issued, desk.CLIENT_SECRET] if each in str(seen)]
