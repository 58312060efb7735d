"""The real command in a real process, forked from one that has done the imports already.

A start then costs a tenth as much, and a kill at a random moment meets the program's work instead of its imports.
The command's jobs are forked in the same way, where the service would spawn them.
"""

import os
import subprocess
import sys
from multiprocessing import forkserver
from multiprocessing.context import ForkServerProcess


class ForkedCommand(ForkServerProcess):
    """With as much of `subprocess.Popen` as the tests use."""

    def __init__(self, command, env, log):
        super().__init__()
        self._command, self._env, self._log = command, env, log
        forkserver.set_forkserver_preload(["pytest", "tests.support.warm"])
        self.start()

    def run(self):
        from app.cli.main import main
        from app.training import worker

        _join(0, self._log, self._env)
        sys.argv = self._command
        forkserver._forkserver.ensure_running = lambda: None  # share the fork server that made this process
        worker.SpawnProcess = lambda **job: _ForkedJob(os.getpid(), self._log, dict(os.environ), **job)
        main()

    def poll(self):
        return self.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self.join(timeout)
        if self.exitcode is None:
            raise subprocess.TimeoutExpired(self._command, timeout)
        return self.exitcode


class _ForkedJob(ForkServerProcess):
    def __init__(self, group, log, env, **job):
        super().__init__(**job)
        self._home = group, log, env

    def run(self):
        from app.training import worker

        worker._NICENESS = 1  # or a test's own load would starve the fit that it waits for
        _join(*self._home)
        super().run()


def _join(group, log, env):
    os.environ.clear()
    os.environ.update(env)
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    os.setpgid(0, group)
