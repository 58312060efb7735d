"""Import and export."""

import os
from contextlib import suppress
from pathlib import Path

# Two builds of Polars are installed on x86-64. It loads the one that runs on any processor, unless it is told to
# prefer the faster one, which dies without AVX2. This runs before any module here imports it.
with suppress(OSError), Path("/proc/cpuinfo").open() as _cpuinfo:
    if "avx2" in _cpuinfo.read(8192).split():
        os.environ.setdefault("POLARS_PREFER_PKG", "32")
