"""Each case runs a kernel in a new process, as after a restart."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import app

CALLEE = """from app.kernels.support.compiler import inlined

@inlined
def value():
    return {}
"""
CALLER = """from app.kernels.callee import value
from app.kernels.support.compiler import kernel

@kernel
def answer():
    return value()
"""
RUN = "from app.kernels.caller import answer; print(answer(), answer.stats.cache_hits.total())"


@pytest.fixture
def install(tmp_path):
    """A copy of the kernels' support, with a kernel that calls into another file."""
    kernels = tmp_path / "app/kernels"
    shutil.copytree(Path(app.__file__).parent / "kernels/support", kernels / "support")
    (tmp_path / "app/__init__.py").touch()
    (kernels / "caller.py").write_text(CALLER)
    (kernels / "callee.py").write_text(CALLEE.format(1))
    return tmp_path


def run(install, **variables):
    """Return the kernel's result, and whether it came from the cache."""
    env = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    output = subprocess.check_output([sys.executable, "-B", "-c", RUN], cwd=install, env=env | variables, text=True)
    return tuple(map(int, output.split()))


def test_a_kernel_is_compiled_again_when_its_entry_is_damaged_or_a_file_that_it_calls_changes(install):
    assert run(install) == (1, False)
    [entry] = (install / "app/kernels/__pycache__").glob("*.kernel")
    entry.write_bytes(entry.read_bytes()[:-100])
    assert run(install) == (1, False)
    (install / "app/kernels/callee.py").write_text(CALLEE.format(2))
    assert run(install) == (2, False)


def test_a_read_only_install_with_no_home_still_caches(install):
    (install / "app/kernels/__pycache__").touch()  # no folder can be made there, even by root
    (install / "tmp").mkdir()
    variables = {"HOME": "/dev/null", "TMPDIR": str(install / "tmp")}
    assert [run(install, **variables) for _ in range(2)] == [(1, False), (1, True)]
