"""The proxy that the environment asks for."""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from turngate.blocks import SetupError

BAD_PROXY = "Only an HTTP proxy can be used. Check `HTTPS_PROXY`, `HTTP_PROXY` and `ALL_PROXY`."


def proxy_for(url: str) -> str | None:
    """The proxy's address, which may hold a password. Raises SetupError if it is of no use.

    Ask once: aiohttp's `trust_env` would cost a thread hop in every request.
    """
    target, proxies = urlsplit(url), getproxies()
    address = proxies.get(target.scheme) or proxies.get("all")
    if not address or proxy_bypass(target.netloc.rpartition("@")[2]):
        return None
    address = address if "://" in address else f"http://{address}"
    if not _is_usable(address):
        raise SetupError(BAD_PROXY)
    return address


def _is_usable(address: str) -> bool:
    try:
        proxy = urlsplit(address)
        reachable = bool(proxy.hostname) and proxy.port != 0
    except ValueError:
        return False
    return reachable and proxy.scheme in ("http", "https") and " " not in address
