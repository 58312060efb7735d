"""HTTP load from wrk, with the server on one core and wrk on another."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil
from fastapi import FastAPI

from tests.support.server import API_KEY, eventually, free_port

SERVER_CORE, CLIENT_CORE = sorted(os.sched_getaffinity(0))[:2]

empty = FastAPI()


@empty.get("/")
async def nothing():
    return {}


class Load(NamedTuple):
    rate: float
    median: float  # milliseconds
    p99: float


def request(target: str, body: object = None) -> bytes:
    head = f" {target} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {API_KEY}\r\n"
    if body is None:
        return f"GET{head}\r\n".encode()
    content = json.dumps(body)
    return f"POST{head}Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()


def pin(pid: int) -> None:
    for thread in psutil.Process(pid).threads():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread.id, {SERVER_CORE})


def wrk(port: int, requests: list[bytes], connections: int = 16, once: bool = False, seconds: int = 1) -> Load:
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"\0".join(requests))
        file.flush()
        command = ["taskset", "-c", str(CLIENT_CORE), "wrk", "-t1", f"-c{connections}", f"-d{60 if once else seconds}s"]
        command += ["--timeout", "30s", "-s", str(Path(__file__).with_suffix(".lua")), f"http://127.0.0.1:{port}"]
        output = subprocess.check_output([*command, "--", file.name, "once" if once else "cycle"])
    result = json.loads(output.splitlines()[-1])
    if failed := result.pop("failed"):
        raise SystemExit(f"{failed} requests failed, of the kind {requests[0][:80]!r}")
    return Load(**result)


@contextmanager
def ceiling() -> Iterator[Callable[[], Load]]:
    """Measures an empty FastAPI route on the same server software."""
    port = free_port()
    options = ["--port", str(port), "--no-access-log", "--log-level", "error"]
    with subprocess.Popen([sys.executable, "-m", "uvicorn", f"{__name__}:empty", *options]) as process:

        def answers() -> bool:
            with suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}/", trust_env=False).is_success
            return False

        try:
            eventually(answers)
            pin(process.pid)
            yield lambda: wrk(port, [request("/")])
        finally:
            process.terminate()
