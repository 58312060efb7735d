"""Which build of Polars loads. The choice is made once in a process, so each case starts its own."""

import os
import platform
import subprocess
import sys

import pytest

from tests.support.server import COMMAND, environment

PROGRAM = """import io, pathlib, sys
real_open, pathlib.Path.open = pathlib.Path.open, lambda path: io.StringIO(sys.argv[1])
import app.files
pathlib.Path.open = real_open
import polars
print(*(name for name in sys.modules if name.startswith("_polars_runtime_") and "." not in name))
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other processors have one build")
@pytest.mark.parametrize(("flags", "build"), [("sse4_2 avx", "compat"), ("sse4_2 avx avx2 fma", "32")])
def test_only_a_processor_with_avx2_gets_the_build_that_needs_it(flags, build):
    env = {name: value for name, value in os.environ.items() if name != "POLARS_PREFER_PKG"}
    loaded = subprocess.check_output([sys.executable, "-c", PROGRAM, f"flags\t: {flags}\n"], env=env, text=True)
    assert loaded.split() == [f"_polars_runtime_{build}"]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other processors have one build")
def test_a_file_imports_with_the_build_for_any_processor(tmp_path):
    env = environment(tmp_path) | {"POLARS_PREFER_PKG": "compat"}
    rows = "".join(f"ann,{item},1\n" for item in ("NA", "b", "c"))
    ended = subprocess.run([COMMAND, "import", "ratings", "-"], env=env, input=rows, capture_output=True, text=True)
    assert ended.stdout.endswith("3 new or changed.\n"), ended.stderr
