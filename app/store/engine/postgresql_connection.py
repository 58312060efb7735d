"""A PostgreSQL connection that notices a frozen server and works behind PgBouncer."""

import time
from collections.abc import Generator
from contextlib import closing
from typing import Any

import psycopg
from psycopg.errors import ConnectionTimeout

_SILENCE_SECONDS = 2
_PROBE_SECONDS = 2  # the shortest `connect_timeout` that libpq allows


class WatchedConnection(psycopg.Connection[Any]):
    """Fails with `ConnectionTimeout` when the server stops answering.

    TCP keepalives do not notice a frozen server, and a statement may rightly run for hours. So while a statement is
    silent, a second connection checks every few seconds that the server still answers.
    """

    _parameters: dict[str, Any] | None = None  # None on that second connection

    @classmethod
    def open(cls, parameters: dict[str, Any]) -> "WatchedConnection":
        connection = cls.connect(**parameters, autocommit=True)
        info = connection.info
        connection._parameters = parameters | {"host": info.host, "hostaddr": info.hostaddr, "port": info.port}
        # A pooler announces a made-up process id, and may run each transaction on another server connection.
        if connection.execute("SELECT pg_backend_pid()").fetchone() != (info.backend_pid,):
            connection.prepare_threshold = None
        return connection

    def wait(self, gen: Generator[Any, Any, Any], *args: Any, **kwargs: Any) -> Any:
        """Run an exchange with the server, and watch it for silence. psycopg runs every one through this method."""
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Pass an exchange through, and probe the server whenever it has been silent for too long.

        psycopg resumes an exchange ten times a second, with a false value if the socket has nothing new.
        """
        ready, last_answer = None, time.monotonic()
        try:
            while True:
                ready = yield exchange.send(ready)
                if not ready and time.monotonic() - last_answer > _SILENCE_SECONDS:
                    if not self._server_answers():
                        self.pgconn.finish()
                        raise ConnectionTimeout("the server has stopped answering")
                    last_answer = time.monotonic()
        except StopIteration as end:
            return end.value

    def _server_answers(self) -> bool:
        if self._parameters is None:
            return False
        parameters: dict[str, Any] = self._parameters | {"connect_timeout": _PROBE_SECONDS}
        try:
            with closing(WatchedConnection.connect(**parameters, autocommit=True)) as probe:
                probe.execute("SELECT 1")
        except psycopg.OperationalError as error:
            return not isinstance(error, ConnectionTimeout)  # a refusal, such as "too many clients", is an answer
        return True
