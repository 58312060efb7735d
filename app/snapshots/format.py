"""The files of a snapshot: `.npy` arrays, and a manifest with their checksums."""

import json
import mmap
import os
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from app.data.arrays import Array
from app.ranking.model_set import BASELINE, POPULAR, ModelSet
from app.snapshots.codec import Encoder, decode

FORMAT = 1
MANIFEST = "manifest.json"

_MAPPED_FROM = 1 << 20  # every mapping holds a file open, so smaller arrays are copied
_CACHE_LINE = 64
_UNDECODABLE = (KeyError, TypeError)  # an unknown tag, or other fields than the class has


def write(folder: Path, sequence: int, model_set: ModelSet) -> None:
    encoder, checksums = Encoder(), []
    tree = encoder.encode(model_set)
    for number, array in enumerate(map(np.ascontiguousarray, encoder.arrays)):
        path = folder / f"{number}.npy"
        with path.open("wb") as file:  # np.save would hide why a write fell short
            npy.write_array_header_1_0(file, npy.header_data_from_array_1_0(array))
            file.write(array.reshape(-1).view(np.uint8).data)
        checksums.append(_checksum(path))
    content = {"sequence": sequence, "checksums": checksums, "ensemble": tree}
    manifest = {"format": FORMAT, "checksum": _content_checksum(content), "content": content}
    (folder / MANIFEST).write_text(json.dumps(manifest))


def read(folder: Path) -> tuple[int, ModelSet, tuple[str, ...]]:
    """Return the sequence, the models and the names of the parts left out. Every byte must match its checksum."""
    content = _content(folder / MANIFEST)
    arrays = [_array(folder / f"{number}.npy", checksum) for number, checksum in enumerate(content["checksums"])]
    try:
        return content["sequence"], *_decode_models(content["ensemble"], arrays)
    except _UNDECODABLE as error:
        raise ValueError(f"it holds a model that this Nextpick does not know ({error})") from error


def _decode_models(tree: Any, arrays: list[Array]) -> tuple[ModelSet, tuple[str, ...]]:
    """Decode a model set without the parts whose form has changed since it was written, and name those."""
    fields, scorers, outdated = tree["fields"], {}, []
    for name, part in fields["scorers"]["map"].items():
        try:
            scorers[name] = decode(part, arrays.__getitem__)
        except _UNDECODABLE:
            if name in (POPULAR, BASELINE):  # every answer may fall back on these
                raise
            outdated.append(name)
    try:
        intervals = decode(fields["intervals"], arrays.__getitem__)
    except _UNDECODABLE:
        intervals = None
        outdated.append("intervals")
    model_set = decode(tree | {"fields": fields | {"scorers": None, "intervals": None}}, arrays.__getitem__)
    model_set = replace(model_set, scorers=scorers, intervals=intervals)
    personal = [name for name in scorers if name not in (POPULAR, BASELINE)]
    if model_set.list_model in outdated:
        model_set = replace(model_set, list_model=next((n for n in personal if not scorers[n].predicts), POPULAR))
    if model_set.rating_model in outdated:  # the intervals were calibrated for it
        substitute = next((name for name in personal if scorers[name].predicts), BASELINE)
        model_set = replace(model_set, rating_model=substitute, intervals=None)
    return model_set, tuple(outdated)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _content(path: Path) -> Any:
    try:
        manifest = json.loads(path.read_bytes())
        newer = manifest["format"] > FORMAT
        intact = newer or _content_checksum(manifest["content"]) == manifest["checksum"]
    except (ValueError, KeyError, TypeError):
        newer = intact = False
    if newer:
        raise ValueError(f"it has format {manifest['format']}, newer than this Nextpick's {FORMAT}: upgrade Nextpick")
    if not intact:
        raise ValueError(f"{MANIFEST} does not match its checksum")
    return manifest["content"]


def _array(path: Path, checksum: int) -> Array:
    if not path.stat().st_size or _checksum(path) != checksum:
        raise ValueError(f"{path.name} does not match its checksum")
    # Copy-on-write: workers share the pages, and kernels see the writable type that they were compiled for.
    mapped = np.asarray(np.load(path, mmap_mode="c", allow_pickle=False))
    if mapped.nbytes >= _MAPPED_FROM:
        return mapped
    memory = np.empty(mapped.nbytes + _CACHE_LINE, np.uint8)
    copy = np.ndarray(mapped.shape, mapped.dtype, memory, offset=-memory.ctypes.data % _CACHE_LINE)
    copy[...] = mapped
    return copy


def _content_checksum(content: object) -> int:
    return zlib.crc32(json.dumps(content).encode())


def _checksum(path: Path) -> int:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return zlib.crc32(content)
