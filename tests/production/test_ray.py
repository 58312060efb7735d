"""Runs the tests of `on_ray.py` where Ray can reach nothing but loopback.

Left to itself, Ray asks cloud metadata addresses what it runs on and posts a usage report, even with reports off.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
ISOLATED = ["unshare", "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]


def test_training_on_a_two_node_cluster():
    if not find_spec("ray"):
        pytest.skip("the cluster extra is not installed")
    if not shutil.which("unshare") or not shutil.which("ip") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("Ray is started only in a network namespace of its own, and none can be made here")
    with tempfile.TemporaryDirectory(prefix="ray") as home:  # short, because it holds Ray's sockets
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        inherited = {name: value for name, value in os.environ.items() if not name.upper().endswith("_PROXY")}
        tests = [sys.executable, "-m", "pytest", "-qs", "-p", "no:cacheprovider", Path(__file__).with_name("on_ray.py")]
        run = subprocess.run(
            [*ISOLATED, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *tests],
            env=inherited | QUIET | {"HOME": home, "RAY_TMPDIR": home},
            timeout=900,
        )
    assert run.returncode == 0
