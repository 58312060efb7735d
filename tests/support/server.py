"""The real command in a process of its own, and a client for it."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.support.forked import ForkedCommand

COMMAND = str(Path(sys.executable).with_name("nextpick"))
API_KEY, ADMIN_KEY = "test-api-key-0123456789", "test-admin-key-0123456789"


def environment(data_dir, **settings):
    """Keys are set and the schedule is off, unless `settings` says otherwise; None unsets one."""
    chosen = {"data_dir": data_dir, "api_key": API_KEY, "admin_key": ADMIN_KEY, "retrain_every": "off"} | settings
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NEXTPICK_")}
    return inherited | {f"NEXTPICK_{name.upper()}": str(value) for name, value in chosen.items() if value is not None}


def nextpick(data_dir, *arguments, stdin=None, **settings):
    """Run a command to its end."""
    command, env = [COMMAND, *map(str, arguments)], environment(data_dir, **settings)
    return subprocess.run(command, env=env, input=stdin, capture_output=True, text=True, timeout=300)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=120, pause=0.05):
    """The first true result. The limit only ends a hang, and measures nothing."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return result


class Running:
    """A command that goes on until it is stopped, in a process group of its own.

    `forked` starts it as `forked.py` describes. If that is a function, each of its processes calls it first.
    """

    def __init__(self, data_dir, *arguments, forked=False, **settings):
        self.data_dir = data_dir
        self._log = tempfile.NamedTemporaryFile("ab")  # noqa: SIM115 (removed with this object)
        command, env = [COMMAND, *map(str, arguments)], environment(data_dir, **settings)
        if forked:
            self.process = ForkedCommand(command, env, self._log.name, forked if callable(forked) else None)
        else:
            self.process = subprocess.Popen(
                command, env=env, stdout=self._log, stderr=self._log, start_new_session=True
            )

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def children(self):
        """The other living processes of its group."""
        found = []
        for pid in set(psutil.pids()) - {self.process.pid}:
            with suppress(psutil.Error, ProcessLookupError):
                if os.getpgid(pid) == self.process.pid and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    found.append(psutil.Process(pid))
        return found

    def signal_all(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.process.kill()  # a forked one may not have made its group yet
        self.process.wait()

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(30)
            self.kill()


class Server(Running, httpx.Client):
    """`nextpick serve`, called with the admin key."""

    def __init__(self, data_dir, *arguments, wait=True, **settings):
        self.port = free_port()
        headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
        limits = httpx.Limits(keepalive_expiry=2)
        url = f"http://127.0.0.1:{self.port}"
        httpx.Client.__init__(
            self, base_url=url, headers=headers, timeout=300, trust_env=False, limits=limits, verify=False
        )
        Running.__init__(self, data_dir, "serve", "--port", self.port, *arguments, **settings)
        try:
            eventually(lambda: not wait or self.ready())
        except BaseException:
            self.kill()
            raise

    def ready(self):
        assert self.process.poll() is None, self.log
        with suppress(httpx.TransportError):
            return self.get("/health/ready").status_code == 200
        return False

    def call(self, method, path, body=None, **query):
        """The decoded reply to a request that must succeed."""
        reply = self.request(method, path, json=body, params=query or None)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def retrain(self, **body):
        job = self.call("POST", "/admin/retrain", body, wait="true")
        assert job["status"] == "succeeded", job
        return job

    def listed(self, user, **query):
        return [entry["item_id"] for entry in self.call("GET", f"/users/{user}/recommendations", **query)["items"]]

    def stop(self):
        self.close()
        super().stop()
