import os
import pickle
import subprocess
import sys

import pytest

from app.config import Settings
from app.snapshots.folder import Snapshots

CHECK = """
import asyncio
from numba.core import event
from app.kernels.ranking.terms import split_terms
from app.serving.warmup import warm_catalogue

asyncio.run(warm_catalogue())
with event.install_recorder("numba:compile") as compiled:
    asyncio.run(warm_catalogue())
print(split_terms.stats.cache_hits.total(), len(compiled.buffer))
"""


def test_with_an_empty_cache_a_worker_still_only_loads_its_kernels(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", CHECK], env=env, text=True).split() == ["1", "0"]


def test_a_bucket_can_be_handed_to_the_child(tmp_path):
    pytest.importorskip("s3fs")
    snapshots = Snapshots(Settings(data_dir=tmp_path, snapshot_url="s3://models/shop"))
    assert pickle.loads(pickle.dumps(snapshots)).root == snapshots.root
