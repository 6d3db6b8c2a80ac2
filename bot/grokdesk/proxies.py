"""The proxy that the environment names for a request."""

from urllib.parse import urlsplit


def proxy_for(url: str) -> str | None:
    """HTTPS_PROXY, unless NO_PROXY lists the host. Plain http would show a proxy its secrets."""
    from urllib.request import getproxies, proxy_bypass  # too slow for `grokdesk --help`

    parts = urlsplit(url)
    proxy = getproxies().get("https")
    if not proxy or parts.scheme != "https" or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
