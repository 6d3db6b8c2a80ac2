"""The addresses that a server's metadata may name. Nothing but loopback is ever contacted."""

import asyncio
import ssl
from datetime import UTC, datetime, timedelta
from functools import cache

import httpx2
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mcp.client.oauth import InMemoryOAuthStore, OAuthError

from grokdesk.features.accounts import addresses
from grokdesk.features.accounts.addresses import AddressPolicy, is_local, is_public
from grokdesk.features.accounts.oauth import new_app
from grokdesk.mcp_client.settings import McpServer

VENDOR = "https://mcp.vendor.test/mcp"
PUBLIC = "93.184.216.34"  # only ever judged


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY":
        monkeypatch.delenv(name, raising=False)


def answering(*answers):
    """A resolver that gives these answers in turn, and then repeats the last."""
    left = list(answers)

    async def resolve(host):
        return left.pop(0) if len(left) > 1 else left[0]

    return resolve


def test_what_is_public_and_what_is_local():
    private = "127.0.0.1 10.0.0.1 169.254.1.1 100.64.0.1 224.0.0.1 ::1 fd00::1 fe80::1 fec0::1"
    wrapped = "::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: ::10.0.0.1"
    assert not any(map(is_public, f"{private} {wrapped}".split()))
    assert all(map(is_public, [PUBLIC, f"64:ff9b::{PUBLIC}", "2606:2800::1"]))
    assert all(is_local(f"https://{host}/") for host in ["localhost", "[::1]", "desk.internal"])
    assert not any(is_local(f"https://{host}/") for host in [PUBLIC, "localhost.vendor.test"])


async def test_a_named_address_must_be_public_and_https_unless_the_admin_wrote_it():
    async def check(url, *found, server=VENDOR, issuer=None):
        return await AddressPolicy(server, issuer, answering(list(found))).check(httpx2.URL(url))

    login = "https://login.vendor.test/token"
    assert await check(login, PUBLIC) == [PUBLIC]
    for url, found, cause in [
        ("http://login.vendor.test/", [PUBLIC], "not https"),
        (login, [PUBLIC, "10.0.0.1"], "not a public address"),
        ("https://mcp.vendor.test:8443/", ["10.0.0.1"], "not a public address"),
        ("https://wiki.internal/", [], "not a public address"),
        (login, [], "cannot be found"),
    ]:
        with pytest.raises(OAuthError, match=cause):
            await check(url, *found)
    assert await check(login, "10.0.0.1", issuer="https://login.vendor.test") == []
    assert await check(login, "10.0.0.1", server="https://desk.internal/mcp") == []


async def test_a_name_that_turns_private_is_refused_when_connecting():
    arrived = []
    async with await asyncio.start_server(lambda _, to: arrived.append(to), "127.0.0.1") as inside:
        url = httpx2.URL(f"https://login.vendor.test:{inside.sockets[0].getsockname()[1]}/")
        policy = AddressPolicy(VENDOR, None, answering([PUBLIC], ["127.0.0.1"]))
        await policy.check(url)
        async with policy.new_client() as client:
            with pytest.raises(OAuthError, match="not a public address"):
                await client.post(url)
    assert arrived == []


@pytest.mark.parametrize("kind", ["authorization", "token", "registration", "revocation"])
async def test_every_endpoint_in_the_metadata_is_checked(monkeypatch, kind):
    async def metadata(request):
        origin = str(request.url.origin())
        if request.path != "/.well-known/oauth-authorization-server":
            return web.Response(status=404)
        named = {f"{kind}_endpoint": "https://login.vendor.test/"}
        return web.json_response({"issuer": origin, "token_endpoint": f"{origin}/token"} | named)

    monkeypatch.setattr(addresses, "is_local", lambda url: False)
    async with RawTestServer(metadata) as vendor:
        server = McpServer(url=str(vendor.make_url("/mcp")), auth="user")
        app = new_app(server, InMemoryOAuthStore(), None, answering(["127.0.0.1"]))
        with pytest.raises(OAuthError, match=r"login\.vendor\.test, which is not a public"):
            await app.auth(server.url, user_id="dana").discover()


def certificate_for(host, path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string(f"CN={host}"), timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    names = x509.SubjectAlternativeName([x509.DNSName(host)])
    certificate = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


async def test_the_checked_address_is_used_with_the_names_certificate(monkeypatch, tmp_path):
    async def echo(request):
        return web.Response(text=f"{request.url.host} {await request.text()}")

    monkeypatch.setattr(addresses, "is_public", lambda address: bool(addresses.ip_address(address)))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "vendor.pem"))
    as_at_a_new_start = cache(addresses.tls_context.__wrapped__)
    monkeypatch.setattr(addresses, "tls_context", as_at_a_new_start)
    vendor = RawTestServer(echo)
    await vendor.start_server(ssl=certificate_for("login.vendor.test", tmp_path / "vendor.pem"))
    async with vendor, AddressPolicy(VENDOR, None, answering(["127.0.0.1"])).new_client() as client:
        response = await client.post(f"https://login.vendor.test:{vendor.port}/", content="hello")
        assert response.text == "login.vendor.test hello"
        with pytest.raises(httpx2.ConnectError):
            await client.post(f"https://other.vendor.test:{vendor.port}/")


async def test_the_proxy_is_used_and_is_not_asked_for_a_private_address(monkeypatch):
    asked = []

    async def refuse(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).split()[1])
        writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1") as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        async with AddressPolicy(VENDOR, None, answering([], ["127.0.0.1"])).new_client() as client:
            for error in httpx2.ProxyError, OAuthError:
                with pytest.raises(error):
                    await client.get("https://login.vendor.test/")
    assert asked == [b"login.vendor.test:443"]
