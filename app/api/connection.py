"""uvicorn's httptools protocol, mended so that it ignores an offer to upgrade and closes a stalled connection.

It relies on uvicorn's internals, which is why pyproject.toml caps its version.
"""

import asyncio

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

STALL_SECONDS = 20  # between two checks, so a stalled connection lasts up to twice as long


class HttpConnection(HttpToolsProtocol):
    _body_reads = 0
    _stalled_at: object = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._stall_timer = self.loop.call_later(STALL_SECONDS, self._close_if_stalled)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stall_timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        if self.cycle and self.cycle.more_body:
            self._body_reads += 1
        while data := self._parse(data):
            pass

    def _parse(self, data: bytes) -> bytes:
        """Feed the parser, and return whatever must be parsed again."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            self.send_400_response("Invalid HTTP request received.")
        except httptools.HttpParserUpgrade as upgrade:
            if self.scope["method"] == "CONNECT":
                self.send_400_response("This is not a proxy.")
                return b""
            # httptools takes whatever follows the headers for the new protocol, so the body would be lost.
            self.parser = httptools.HttpRequestParser(self)
            return self._head_without_upgrade() + data[upgrade.args[0] :]
        return b""

    def _should_upgrade(self) -> bool:
        """Keep uvicorn from starting a request that offers an upgrade: it is parsed again without the offer."""
        return True

    def _head_without_upgrade(self) -> bytes:
        start = b"%s %s HTTP/%s" % (self.scope["method"].encode(), self.url, self.scope["http_version"].encode())
        headers = [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join([start, *headers, b"", b""])

    def _close_if_stalled(self) -> None:
        """Close the connection if two checks in a row find it waiting for the same headers or piece of body."""
        position = (self.cycle, self._body_reads) if self._waits_for_client() else None
        if position and position == self._stalled_at:
            self.transport.close()
        else:
            self._stalled_at = position
            self._stall_timer = self.loop.call_later(STALL_SECONDS, self._close_if_stalled)

    def _waits_for_client(self) -> bool:
        cycle = self.cycle
        if not cycle or cycle.response_complete:
            return self.timeout_keep_alive_task is None  # uvicorn times only the pause between two requests
        return cycle.more_body and not self.flow.read_paused and not cycle.waiting_for_100_continue
