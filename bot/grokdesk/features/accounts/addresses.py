"""Keeps a server's metadata from pointing the bot at the company's own network."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2
from mcp.client.oauth import OAuthError

from grokdesk.mcp_client.client import tls_context
from grokdesk.proxies import proxy_for

Resolver = Callable[[str], Awaitable[list[str]]]

LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".home.arpa", ".svc")
# Their last 32 bits are the IPv4 address that they lead to.
IPV4_IN_IPV6 = [ip_network(each) for each in ("::ffff:0:0/96", "64:ff9b::/96", "::/96")]


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(each[4][0]) for each in found))


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if any(ip in network for network in IPV4_IN_IPV6):
            ip = IPv4Address(ip.packed[-4:])
        elif ip.is_site_local:
            return False
        else:
            ip = ip.sixtofour or ip
    return ip.is_global and not ip.is_multicast


def is_local(url: str) -> bool:
    """Whether a URL's host is spelled as a local one. DNS is not asked: a name's owner sets it."""
    host = httpx2.URL(url).host.rstrip(".")
    try:
        return not is_public(host)
    except ValueError:
        return "." not in host or host.endswith(LOCAL_SUFFIXES)


class AddressPolicy:
    """Which addresses a sign-in for one server may use. Those that the admin wrote are trusted."""

    def __init__(self, url: str, issuer: str | None, resolver: Resolver = resolve) -> None:
        self._is_local = is_local(url)
        self._trusted = {_origin(httpx2.URL(each)) for each in (url, issuer) if each}
        self._resolve = resolver

    async def check(self, url: httpx2.URL) -> list[str]:
        """Return the addresses to connect to, or none to go by name. Raises OAuthError."""
        if self._is_local or _origin(url) in self._trusted:
            return []
        named = f"The server's metadata names {url.scheme}://{url.netloc.decode()}, which"
        if url.scheme != "https":
            raise OAuthError(f"{named} is not https", reason="unsafe_url")
        try:
            addresses = await self._resolve(url.raw_host.decode())
        except (OSError, UnicodeError):
            addresses = []
        if is_local(str(url)) or not all(map(is_public, addresses)):
            raise OAuthError(f"{named} is not a public address", reason="unsafe_url")
        if not (addresses or proxy_for(str(url))):  # there may be no DNS but the proxy's
            raise OAuthError(f"{named} cannot be found", reason="network_error")
        return addresses

    def new_client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(transport=CheckedTransport(self), trust_env=False)


class CheckedTransport(httpx2.AsyncBaseTransport):
    """Connects to the very address that was checked, so a second DNS answer changes nothing."""

    def __init__(self, policy: AddressPolicy) -> None:
        self._policy = policy
        self._opened: list[httpx2.AsyncHTTPTransport] = []

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        addresses = await self._policy.check(request.url)
        proxy = proxy_for(str(request.url))
        transport = httpx2.AsyncHTTPTransport(proxy=proxy, verify=tls_context())
        self._opened.append(transport)
        if proxy or not addresses:  # a proxy's own rules go by name
            return await transport.handle_async_request(request)
        for address in addresses[:-1]:
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await transport.handle_async_request(_pinned(request, address))
        return await transport.handle_async_request(_pinned(request, addresses[-1]))

    async def aclose(self) -> None:
        for transport in self._opened:
            await transport.aclose()


def _pinned(request: httpx2.Request, address: str) -> httpx2.Request:
    """The same request to an IP address. The certificate must still be for the name."""
    return httpx2.Request(
        request.method,
        request.url.copy_with(host=address),
        headers=request.headers,
        stream=request.stream,
        extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
    )


def _origin(url: httpx2.URL) -> tuple[str, bytes]:
    return url.scheme, url.netloc
