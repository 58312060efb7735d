"""Who may call what. It runs before routing, so a new route is closed unless it is listed as open."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.problems import problem_for
from app.errors import Forbidden, NextpickError, Unauthorized

_OPEN_PATHS = ("/", "/docs", "/openapi.json")
_OPEN_PREFIXES = ("/health/", "/static/")
_ADMIN_PREFIXES = ("/admin", "/metrics")
_FORWARDING = {b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip", b"via"}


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
    def __init__(self, app: ASGIApp, api_key: str | None, admin_key: str) -> None:
        self._app = app
        self._api_key, self._admin_key = api_key.encode() if api_key else None, admin_key.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            # Routing on the undecoded path lets an id hold a slash; routes decode their own parameters.
            scope["path"] = scope["raw_path"].decode("latin-1")
            try:
                self._check(scope["path"], dict(scope["headers"]))
            except NextpickError as error:
                return await problem_for(error)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _check(self, path: str, headers: dict[bytes, bytes]) -> None:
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


def _require_local(headers: dict[bytes, bytes]) -> None:
    """With no key, a web page or a proxy on this machine must not be able to reach the data."""
    host, origin = headers.get(b"host", b"").decode("latin-1"), headers.get(b"origin")
    try:
        local = is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        local = False
    if not local or origin not in (None, f"http://{host}".encode("latin-1")) or not _FORWARDING.isdisjoint(headers):
        raise Forbidden(
            "without NEXTPICK_API_KEY, only direct local requests are answered: "
            "this one has a foreign Host or Origin, or came through a proxy",
            "not_local",
        )
