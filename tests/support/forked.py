"""The real command in a real process, forked from one that has done the imports already.

A start then costs a tenth as much, and a kill at a random moment meets the program's work instead of its imports.
The command's children are forked in the same way, where the service would spawn them.
"""

import multiprocessing
import os
import subprocess
import sys
from functools import partial
from multiprocessing import forkserver
from multiprocessing.context import ForkServerProcess


class _Member(ForkServerProcess):
    """One process of a command. Group 0 begins a new group."""

    def __init__(self, group, env, log, prepare, **task):
        super().__init__(**task)
        self._setting = group, env, log, prepare

    def run(self):
        from app import processes

        group, env, log, prepare = self._setting
        try:
            os.setpgid(0, group)
        except PermissionError:  # the group was killed while this member was being born
            return
        os.environ.clear()
        os.environ.update(env)
        for stream in (1, 2):
            os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
        forkserver._forkserver.ensure_running = lambda: None  # share the fork server that made this process
        multiprocessing.get_context("spawn").Process = partial(_child, log, prepare)
        processes._NICENESS = 1  # or a test's own load would starve the fit that it waits for
        if prepare:
            prepare()
        super().run()


def _child(log, prepare, **task):
    return _Member(os.getpgrp(), dict(os.environ), log, prepare, **task)


def _main(command):
    from app.cli.main import main

    sys.argv = command
    main()


class ForkedCommand(_Member):
    """With as much of `subprocess.Popen` as the tests use."""

    def __init__(self, command, env, log, prepare):
        super().__init__(0, env, log, prepare, target=_main, args=(command,))
        forkserver.set_forkserver_preload(["pytest", "tests.support.warm"])
        self.start()

    def poll(self):
        return self.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self.join(timeout)
        if self.exitcode is None:
            raise subprocess.TimeoutExpired("nextpick", timeout)
        return self.exitcode
