"""Who may call what. It runs before routing, so a new route is closed unless it is listed as open."""

import hmac
import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from app.errors import Forbidden, Unauthorized

_OPEN_PATHS = ("/", "/docs", "/openapi.json")
_OPEN_PREFIXES = ("/health/", "/static/")
_ADMIN_PREFIXES = ("/admin", "/metrics")
_FORWARDING = {
    *(b"forwarded", b"via", b"x-real-ip", b"x-client-ip", b"true-client-ip", b"cf-connecting-ip"),
    *(b"x-forwarded-" + part for part in (b"for", b"host", b"proto", b"port", b"prefix", b"scheme", b"server")),
}


def is_open(path: str) -> bool:
    return path in _OPEN_PATHS or path.startswith(_OPEN_PREFIXES)


def is_admin(path: str) -> bool:
    return path.startswith(_ADMIN_PREFIXES)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, api_key: str | None, admin_key: str) -> None:
        self._api_key, self._admin_key = api_key.encode() if api_key else None, admin_key.encode()

    def check(self, path: str, headers: dict[bytes, bytes]) -> None:
        if self._api_key is None:
            _require_local(headers)
        admin = is_admin(path)
        if not admin and (self._api_key is None or is_open(path)):
            return
        scheme, _, bearer = headers.get(b"authorization", b"").partition(b" ")
        key = headers.get(b"x-api-key") or (bearer.strip() if scheme.lower() == b"bearer" else b"")
        if hmac.compare_digest(key, self._admin_key):
            return
        if not (self._api_key and hmac.compare_digest(key, self._api_key)):
            wanted = "the admin key" if admin else "the API key"
            raise Unauthorized(f"send {wanted} as 'Authorization: Bearer …' or 'X-API-Key: …'")
        if admin:
            raise Forbidden("this route needs the admin key, not the API key")


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode('latin-1')}").hostname or "")
    except ValueError:
        return False


def _require_local(headers: dict[bytes, bytes]) -> None:
    """With no key, a web page or a proxy on this machine must not be able to reach the data."""
    host, origin = headers.get(b"host", b""), headers.get(b"origin")
    if not _names_loopback(host) or origin not in (None, b"http://" + host) or not _FORWARDING.isdisjoint(headers):
        raise Forbidden(
            "without NEXTPICK_API_KEY, only direct local requests are answered: "
            "this one has a foreign Host or Origin, or came through a proxy",
            "not_local",
        )
