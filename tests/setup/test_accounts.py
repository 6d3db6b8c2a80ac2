"""What `init` and `doctor` do for people's own accounts."""

import json
import secrets
import sys

import pytest
from cryptography.fernet import Fernet
from mcp.client.oauth import StoreKey, issuer_hash

from grokdesk.config import Environment, Secrets
from grokdesk.config.environment import read_dotenv
from grokdesk.db.location import open_database
from grokdesk.errors import SetupError
from grokdesk.features.accounts.keys import Keyring
from grokdesk.features.accounts.secret_store import SecretStore
from grokdesk.testing.tickets import TicketDesk

KEY = "GROKDESK_SECRET_KEY"
OLD, NEW = secrets.token_hex(32), secrets.token_hex(32)


def line(result, subject):
    return next(each for each in result.output.splitlines() if each[6:].startswith(f"{subject}:"))


def declare(folder, **servers):
    (folder / "manifest.json").write_text(json.dumps({"mcp_servers": servers}))


def test_a_key_is_any_long_random_text_and_each_is_masked():
    keys = [OLD, Fernet.generate_key().decode(), secrets.token_urlsafe(24)]
    variables = {KEY: " , ".join(keys)}
    assert Environment.of(variables).secret_keys == keys
    assert Secrets(variables).redact(keys[1]) == "[redacted]"
    for weak in "hunter2", "ab" * 32, f"{OLD},hunter2", ",":
        with pytest.raises(SetupError, match="too easy to guess") as refusal:
            Environment.of({KEY: weak})
        assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("url", ["grok.test", "http://grok.test", "https://grok.test/?a"])
def test_the_public_address_is_plain_https(url):
    with pytest.raises(SetupError, match="GROKDESK_PUBLIC_URL"):
        Environment.of({"GROKDESK_PUBLIC_URL": url})


@pytest.mark.slow
async def test_init_adds_a_key_once_and_prefers_the_environments(grokdesk, tmp_path):
    (tmp_path / ".env").write_text("MINE=1")
    output = (await grokdesk("init")).output
    saved = read_dotenv(tmp_path / ".env")
    assert (len(saved[KEY]), saved["MINE"], saved[KEY] in output) == (64, "1", False)
    await grokdesk("init")
    assert read_dotenv(tmp_path / ".env") == saved
    await grokdesk("init", "other", **{KEY: OLD})
    assert read_dotenv(tmp_path / "other/.env")[KEY] == OLD


@pytest.mark.slow
async def test_doctor_checks_each_server_and_gives_the_redirect_address(grokdesk, desk, tmp_path):
    async with TicketDesk(preset=True) as strict:
        client = {"client_id": strict.CLIENT_ID, "client_secret": strict.CLIENT_SECRET}
        declare(
            tmp_path,
            open=desk.entry(),
            bare=strict.entry(),
            preset=strict.entry(issuer=strict.origin, **client),
            mixed=desk.entry(issuer=strict.origin, **client),
        )
        result = await grokdesk("doctor", GROKDESK_PUBLIC_URL=desk.origin)

    redirect = f"{desk.origin}/oauth/{issuer_hash(strict.origin)}/callback"
    for subject, status, words in [
        ("mcp_servers.open", "ok", "registers itself"),
        ("mcp_servers.bare", "FAIL", redirect),
        ("mcp_servers.preset", "ok", redirect),
        ("mcp_servers.mixed", "FAIL", "not your client's issuer. Check"),
        ("GROKDESK_PUBLIC_URL", "warn", "answers 404"),
        (KEY, "FAIL", "grokdesk init"),
        ("PORT", "FAIL", "free port"),
    ]:
        assert line(result, subject).startswith(status), result.output
        assert words in line(result, subject)
    assert desk.authority.clients == {}
    assert [each.name for each in tmp_path.iterdir()] == ["manifest.json"]


@pytest.mark.slow
async def test_doctor_says_when_an_old_key_can_go(grokdesk, desk, tmp_path, monkeypatch):
    async def verdict(keys):
        return line(await grokdesk("doctor", **{KEY: keys}), KEY)

    declare(tmp_path, desk=desk.entry())
    async with open_database(str(tmp_path / "grokdesk.db")) as db:
        await SecretStore(db, Keyring([OLD])).compare_and_set(StoreKey(kind="x"), None, "1", None)
        assert "a key that is not here" in await verdict(NEW)
        assert "still need an older key" in await verdict(f"{NEW},{OLD}")
        await SecretStore(db, Keyring([NEW, OLD])).reencrypt()
        assert "the others can go" in await verdict(f"{NEW},{OLD}")

    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "mcp extra" in line(await grokdesk("doctor"), "extras")
