"""A snapshot is a folder of `.npy` arrays and a manifest with their checksums."""

import json
import mmap
import os
import shutil
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.config import Settings
from app.errors import SnapshotError
from app.ranking.ensemble import Ensemble
from app.snapshots.codec import Encoder, decode

FORMAT = 1
MANIFEST = "manifest.json"


class Snapshot(NamedTuple):
    version: str | None
    sequence: int  # it reflects every change up to this one
    ensemble: Ensemble


class Snapshots:
    def __init__(self, settings: Settings) -> None:
        self.root = settings.folder() / "versions"

    def save(self, version: str, sequence: int, ensemble: Ensemble) -> None:
        """The folder appears whole and durable, or not at all."""
        draft = self.root / f"{version}.draft"
        encoder = Encoder()
        tree = encoder.encode(ensemble)
        try:
            draft.mkdir(parents=True)
            checksums = []
            for number, array in enumerate(encoder.arrays):
                path = draft / f"{number}.npy"
                np.save(path, np.ascontiguousarray(array), allow_pickle=False)
                _sync(path)
                checksums.append(_checksum(path))
            content = {"sequence": sequence, "checksums": checksums, "ensemble": tree}
            manifest = {"format": FORMAT, "checksum": _content_checksum(content), "content": content}
            (draft / MANIFEST).write_text(json.dumps(manifest))
            _sync(draft / MANIFEST)
            _sync(draft)
            draft.rename(self.root / version)
            _sync(self.root)
        except OSError as error:
            shutil.rmtree(draft, ignore_errors=True)
            raise SnapshotError(f"cannot write the model to {self.root}: {error.strerror or error}") from error

    def load(self, version: str) -> Snapshot:
        folder = self.root / version
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format"] > FORMAT:
                raise ValueError(
                    f"it has format {manifest['format']}, newer than this Nextpick's {FORMAT}: upgrade Nextpick"
                )
            content = manifest["content"]
            if _content_checksum(content) != manifest["checksum"]:
                raise ValueError(f"{MANIFEST} does not match its checksum")
            arrays = []
            for number, checksum in enumerate(content["checksums"]):
                path = folder / f"{number}.npy"
                if _checksum(path) != checksum:
                    raise ValueError(f"{path.name} does not match its checksum")
                # Copy-on-write: workers share the pages, and kernels see the writable type they were compiled for.
                arrays.append(np.asarray(np.load(path, mmap_mode="c", allow_pickle=False)))
            return Snapshot(version, content["sequence"], decode(content["ensemble"], arrays.__getitem__))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SnapshotError(f"cannot load model version {version}: {error}") from error

    def names(self) -> list[str]:
        """Every folder, drafts included."""
        return sorted(path.name for path in self.root.glob("*"))

    def remove(self, names: Collection[str]) -> None:
        """A worker that has one of these mapped keeps its pages."""
        for name in names:
            shutil.rmtree(self.root / name, ignore_errors=True)


def _content_checksum(content: object) -> int:
    return zlib.crc32(json.dumps(content).encode())


def _checksum(path: Path) -> int:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return zlib.crc32(content)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
