"""Each way for an account to end revokes its tokens, and then deletes them."""

import asyncio
import json

import pytest
from click.testing import CliRunner
from mcp.server.auth.provider import TokenError

from grokdesk.cli import main
from grokdesk.features.accounts.revoking import revoke_due

slow = pytest.mark.slow


async def assert_gone(vault, why):
    await vault.until_none()
    assert vault.desk.authority.signed_in() == set()
    assert await vault.column("select key from account_secrets where account <> ''") == []
    assert await vault.audited() == ["connect desk: done", f"disconnect desk: {why}"]


async def test_forgetting_in_slack(vault, dana):
    await vault.connect(dana)
    await dana.clicks("Erase", on=await dana.runs("/grok forget me"))
    await assert_gone(vault, "forgotten")


@slow
async def test_forgetting_by_the_command_line_with_no_bot(vault, office, dana, monkeypatch):
    await vault.connect(dana)
    await office.stop()
    monkeypatch.chdir(office.folder)
    command = ["forget", "--user", dana.id, "--yes"]
    result = await asyncio.to_thread(CliRunner().invoke, main, command, env=office.environment)
    assert (result.exit_code, vault.desk.authority.signed_in()) == (0, set())
    await office.start()
    await assert_gone(vault, "forgotten")


@slow
async def test_deactivation(vault, slack, dana):
    await vault.connect(dana)
    dana.user.deleted = True
    await slack.announce_changes()
    await assert_gone(vault, "deactivated")


@slow
async def test_deactivation_while_the_bot_was_down(vault, office, slack, dana):
    await vault.connect(dana)
    await office.stop()
    slack.announces_changes, dana.user.deleted = False, True
    await office.start()
    await assert_gone(vault, "deactivated")


@slow
async def test_removing_a_server_with_its_client_but_not_switching_it_off(preset, office, dana):
    await preset.connect(dana)
    office.configure(mcp_servers={"desk": {"enabled": False}})
    await preset.restart()
    assert await preset.accounts.connected(dana.id) == {}
    office.configure(mcp_servers={"desk": {"enabled": True}})
    assert await preset.caller(dana) == "dana"

    await office.stop()
    manifest = json.loads(office.manifest_path.read_text())
    office.manifest_path.write_text(json.dumps(manifest | {"mcp_servers": {}}))
    await office.start()
    await assert_gone(preset, "server removed")


@slow
async def test_a_new_sign_in_revokes_the_one_that_it_replaces(vault, desk, dana):
    await vault.connect(dana, "work")
    await vault.connect(dana, "home")
    await revoke_due(vault.accounts)
    await vault.until_none("select id from accounts where state = 'revoking'")
    assert (desk.authority.signed_in(), await vault.caller(dana)) == ({"home"}, "home")


@slow
@pytest.mark.parametrize("recovers", [True, False])
async def test_an_outage_and_a_restart_delay_revoking_for_up_to_a_week(
    vault, desk, dana, monkeypatch, recovers
):
    async def fail(token):
        raise TokenError("invalid_request")

    await vault.connect(dana)
    with monkeypatch.context() as outage:
        outage.setattr(desk.authority, "revoke_token", fail)
        await vault.accounts.disconnect("desk", dana.id)
        await revoke_due(vault.accounts)
        assert await vault.column("select user_id from accounts") == [""]
        assert desk.authority.signed_in() == {"dana"}
    if not recovers:
        await desk.stop()
        await vault.execute("update accounts set changed_at = 1")
    await vault.restart()
    await vault.until_none()
    assert desk.authority.signed_in() == (set() if recovers else {"dana"})


@slow
@pytest.mark.parametrize("step", ["exchange_refresh_token", "exchange_authorization_code"])
async def test_tokens_that_arrive_after_a_disconnection_are_revoked_too(
    vault, desk, dana, monkeypatch, step
):
    exchange = getattr(desk.authority, step)

    async def disconnect_meanwhile(*arguments):
        tokens = await exchange(*arguments)
        await vault.accounts.disconnect("desk", dana.id)
        await revoke_due(vault.accounts)
        return tokens

    monkeypatch.setattr(desk.authority, step, disconnect_meanwhile)

    async def use():
        await vault.connect(dana)
        desk.authority.expire("dana")
        await vault.caller(dana)

    await asyncio.gather(use(), return_exceptions=True)
    assert desk.authority.signed_in() == {"dana"}
    await vault.restart()
    await vault.until_none()
    assert desk.authority.signed_in() == set()
