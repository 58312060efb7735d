"""Replicas that share S3-compatible storage: moto's server, on loopback."""

import json
import os

import pytest

from app.config import Settings
from app.errors import ConfigurationError, SnapshotError
from app.jobs import retention
from app.snapshots.folder import Snapshots
from app.store import state, versions
from tests.support.load import QUICK, first_model, served_version
from tests.support.server import ADMIN_KEY, eventually, free_port

URL = "s3://models/shop"


@pytest.fixture
def storage(monkeypatch):
    """The server, with one bucket. Clients are given keys and an endpoint, and may look nowhere else."""
    port = free_port()
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_")) or "_PROXY" in name.upper()]:
        monkeypatch.delenv(name)
    for name, value in {
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "test",
        "ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
        "MAX_ATTEMPTS": "1",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    boto3, moto = pytest.importorskip("boto3"), pytest.importorskip("moto.server")
    pytest.importorskip("s3fs")
    server = moto.ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    server.bucket = boto3.Session().resource("s3").create_bucket(Bucket="models")
    yield server
    server.bucket.objects.delete()
    server.stop()


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_replica_serves_what_another_trained_and_the_bucket_is_kept_small(replicas, storage, tmp_path):
    storage.bucket.put_object(Key="shop/versions/notes/keep.txt", Body=b"not Nextpick's")
    trainer, follower = replicas.serve(snapshot_url=URL), replicas.serve("--no-worker", snapshot_url=URL)
    first = first_model(trainer)
    eventually(lambda: follower.call("GET", "/admin/stats")["model_version"] == first)
    assert follower.listed("u0") == trainer.listed("u0")

    snapshots = Snapshots(Settings(data_dir=tmp_path / "reader", snapshot_url=URL, admin_key=ADMIN_KEY))
    for _ in range(15):
        latest = trainer.retrain(**QUICK)["model_version"]
        if first not in snapshots.names():
            break
    eventually(lambda: served_version(follower) == latest)
    eventually(lambda: snapshots.names() == sorted(name for [name] in replicas.sql("SELECT version FROM versions")))
    assert first not in snapshots.names()
    assert storage.bucket.Object("shop/versions/notes/keep.txt").get()["Body"].read()
    assert len(list((trainer.data_dir / "versions-cache").iterdir())) == 2

    (snapshots.fetch(latest) / "0.npy").write_bytes(b"damaged on this machine")
    with pytest.raises(SnapshotError, match="checksum"):
        snapshots.load(latest)
    assert snapshots.load(latest).version == latest
    with pytest.raises(SnapshotError, match="missing"):
        snapshots.load(first)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_storage_that_refuses_fails_the_retrain_and_names_the_place(replicas, storage):
    server = replicas.serve(snapshot_url="s3://no-such-bucket")
    with pytest.raises(AssertionError, match=r"cannot write the model to s3://no-such-bucket.*does not exist"):
        first_model(server)
    assert replicas.sql("SELECT live_version FROM state") == [(None,)]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_refused_deletion_is_logged_and_tried_again(database, storage, tmp_path, caplog):
    snapshots = Snapshots(Settings(data_dir=tmp_path, snapshot_url=URL, admin_key=ADMIN_KEY))
    old, new = "20260101-000000-abcdef1", "20260102-000000-abcdef1"
    storage.bucket.put_object(Key=f"shop/versions/{old}/0.npy", Body=b"an erased user's ratings")
    for version in (old, new):
        database.write(versions.publish, version, database.read(state.get), {}, 1)
    denial = {"Effect": "Deny", "Principal": "*", "Action": "s3:DeleteObject", "Resource": "arn:aws:s3:::models/*"}
    storage.bucket.Policy().put(Policy=json.dumps({"Version": "2012-10-17", "Statement": [denial]}))
    try:
        retention.sweep(database, snapshots)
    finally:
        storage.bucket.Policy().delete()
    assert f"cannot remove model version {old}" in caplog.text and snapshots.names() == [old]
    retention.sweep(database, snapshots)
    assert snapshots.names() == []


@pytest.mark.parametrize("url", ["s3://key:secret@models", "s3://", "ftp://127.0.0.1/models"])
def test_a_location_that_cannot_work_is_refused_without_being_repeated(tmp_path, url):
    with pytest.raises(ConfigurationError, match="NEXTPICK_SNAPSHOT_URL") as refusal:
        Snapshots(Settings(data_dir=tmp_path, snapshot_url=url, admin_key=ADMIN_KEY))
    assert "secret@" not in str(refusal.value)
