"""A throwaway PostgreSQL cluster, reachable only through a socket in its own folder."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg


def find_binaries():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    return Path(initdb).resolve().parent if initdb else None


class Cluster:
    def __init__(self, fsync=True):
        """Without `fsync` it still survives any kill, and a restart need not first flush every test's database."""
        self._fsync = "on" if fsync else "off"
        self.folder = Path(tempfile.mkdtemp(prefix="pg"))
        self.user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "--locale=C")
        self.start()

    def _run(self, program, *arguments, data="data"):
        command = [find_binaries() / program, "-D", self.folder / data, *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-k {self.folder} -c listen_addresses='' -c max_connections=300 -c fsync={self._fsync}"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def take_base_backup(self):
        source = ["--host", self.folder, "--username=test", "--checkpoint=fast", "--no-sync"]
        self._run("pg_basebackup", *source, data="copy")

    def fail_over(self):
        """Replace the server with its base backup, as a read-only standby."""
        self.stop()
        shutil.rmtree(self.folder / "data")
        (self.folder / "copy").rename(self.folder / "data")
        (self.folder / "data/standby.signal").touch()
        self.start()

    def promote(self):
        self._run("pg_ctl", "promote", "--wait")

    def new_database(self, options=""):
        """The URL of an empty database."""
        name = f"t{uuid.uuid4().hex}"
        with psycopg.connect(host=str(self.folder), user="test", dbname="postgres", autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {name} {options}")
        return f"postgresql://test@/{name}?host={self.folder}"

    def remove(self):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)
