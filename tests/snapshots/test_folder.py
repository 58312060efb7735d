import json

import numpy as np
import pytest

from app.config import Settings
from app.errors import SnapshotError
from app.models.baselines.popular import Popular
from app.models.context import FitContext
from app.ranking.model_set import ModelSet
from app.snapshots.folder import Snapshots
from app.snapshots.format import MANIFEST
from tests.support.samples import planted


@pytest.fixture
def snapshots(tmp_path):
    data, _ = planted()
    snapshots = Snapshots(Settings(data_dir=tmp_path))
    snapshots.save("v1", 7, ModelSet(data, {"popular": Popular().fit(data, FitContext())}, None, "popular"))
    return snapshots


def test_a_snapshot_comes_back_whole(snapshots):
    version, sequence, model_set, _ = snapshots.load("v1")
    assert (version, sequence, model_set.list_model) == ("v1", 7, "popular")
    np.testing.assert_array_equal(model_set.data.ratings.times, planted()[0].ratings.times)


def test_a_damaged_array_is_refused(snapshots):
    path = snapshots.root / "v1/1.npy"
    path.write_bytes(path.read_bytes()[:-1] + b"\x7f")
    with pytest.raises(SnapshotError, match="checksum"):
        snapshots.load("v1")


def test_a_newer_format_is_refused(snapshots):
    (snapshots.root / "v1" / MANIFEST).write_text(json.dumps({"format": 99}))
    with pytest.raises(SnapshotError, match="upgrade Nextpick"):
        snapshots.load("v1")
