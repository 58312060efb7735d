"""Decides which key may call which path. It runs before routing, so a new route needs the API key by default."""

import hmac
import ipaddress
import re
from functools import lru_cache
from urllib.parse import urlsplit

from app.config import Settings
from app.errors import Forbidden, Unauthorized

_OPEN_PATHS = ("/", "/docs", "/openapi.json")
_OPEN_PREFIXES = ("/health/", "/static/")
_ADMIN_PREFIXES = ("/admin", "/metrics")
_SERVING_PATHS = re.compile(r"/predict|/recommendations|/users/[^/]+/recommendations(/[^/]+)?|/items/[^/]+/similar")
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


def keys_for(path: str) -> tuple[str, ...]:
    """Return the names of the keys that open a path or a route's pattern, the weakest first."""
    if is_admin(path):
        return ("metrics", "admin") if path == "/metrics" else ("admin",)
    return ("read", "API", "admin") if _SERVING_PATHS.fullmatch(path) else ("API", "admin")


class Guard:
    def __init__(self, settings: Settings) -> None:
        given = {"read": settings.read_key, "API": settings.api_key, "metrics": settings.metrics_key}
        self._keys = {name: key.get_secret_value().encode() for name, key in given.items() if key}
        self._keys["admin"] = settings.admin_secret().encode()
        self._local_only = settings.local_only

    def check(self, path: str, headers: dict[bytes, bytes]) -> None:
        """Raise Unauthorized or Forbidden unless the request may call this path."""
        if self._local_only:
            _require_local(headers)
        if not is_admin(path) and (self._local_only or is_open(path)):
            return
        scheme, _, bearer = headers.get(b"authorization", b"").partition(b" ")
        sent = headers.get(b"x-api-key") or (bearer.strip() if scheme.lower() == b"bearer" else b"")
        for name, key in self._keys.items():
            if hmac.compare_digest(sent, key):
                if name in keys_for(path):
                    return
                raise Forbidden(f"this route needs {self._wanted(path)}, not the {name} key")
        raise Unauthorized(f"send {self._wanted(path)} as 'Authorization: Bearer …' or 'X-API-Key: …'")

    def _wanted(self, path: str) -> str:
        return next(f"the {name} key" for name in keys_for(path) if name in self._keys)


@lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode('latin-1')}").hostname or "")
    except ValueError:
        return False


def _require_local(headers: dict[bytes, bytes]) -> None:
    """Refuse a request from a web page or a proxy, which could otherwise reach the data of a server with no key."""
    host, origin = headers.get(b"host", b""), headers.get(b"origin")
    if not _names_loopback(host) or origin not in (None, b"http://" + host) or not _FORWARDING.isdisjoint(headers):
        raise Forbidden(
            "without NEXTPICK_API_KEY, only direct local requests are answered: "
            "this one has a foreign Host or Origin, or came through a proxy",
            "not_local",
        )
