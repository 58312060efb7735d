"""Scratch stores, and commands run on them with their time and memory."""

import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.postgres import Cluster
from tests.support.server import COMMAND, Server, environment


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak resident memory of the hungriest process


class Store(NamedTuple):
    folder: Path
    url: str | None = None

    def run(self, *arguments: object, **settings: str) -> Cost:
        started, peak = time.perf_counter(), 0
        with tempfile.TemporaryFile() as output, self.start(*arguments, output=output, **settings) as process:
            ending = threading.Thread(target=process.wait)
            ending.start()
            while ending.is_alive():
                peak = max(peak, _peak(process.pid))
                ending.join(0.1)
            if process.returncode:
                output.seek(0)
                raise SystemExit(output.read()[-2000:].decode())
        return Cost(time.perf_counter() - started, peak / 1e6)

    def start(self, *arguments: object, output=subprocess.DEVNULL, **settings: str) -> subprocess.Popen:
        env = environment(self.folder, database_url=self.url, **settings)
        return subprocess.Popen([COMMAND, *map(str, arguments)], env=env, stdout=output, stderr=output)

    @contextmanager
    def serving(self, *arguments: object) -> Iterator[Server]:
        server = Server(self.folder, *arguments, database_url=self.url)
        try:
            yield server
        finally:
            server.stop()


def _peak(pid: int) -> int:
    peaks = [0]
    with suppress(psutil.Error, OSError, TypeError):  # a process may end while it is looked at
        for process in (root := psutil.Process(pid), *root.children(recursive=True)):
            peaks.append(int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024)
    return max(peaks)


def own_megabytes(pid: int) -> float:
    """Memory that no other process could share: mapped files, the models and a large catalogue, are left out."""
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def databases(options, scratch: Path) -> Iterator[tuple[str, Callable[[], Store]]]:
    """For each kind of database that was asked for, its name and a maker of empty stores."""
    if options.database != "postgresql":
        yield "SQLite", lambda: Store(Path(tempfile.mkdtemp(dir=scratch)))
    if options.database != "sqlite":
        cluster = Cluster()
        try:
            yield "PostgreSQL", lambda: Store(Path(tempfile.mkdtemp(dir=scratch)), cluster.new_database())
        finally:
            cluster.remove()
