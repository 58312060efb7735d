"""Compiled kernels on disk. An entry that is stale or damaged counts as missing, so the cache never needs clearing.

numba's own cache stamps a kernel with its own file only, although the code of the kernels that it calls is compiled
into it. It also writes its index before the data, and checks neither.
"""

import hashlib
import os
import pickle
import re
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize

_KERNELS = Path(__file__).resolve().parents[1]
_KERNEL_IMPORT = re.compile(r"^from app\.kernels\.([\w.]+) import", re.MULTILINE)
_CHECKSUM_BYTES = 4
_STALE_AFTER_SECONDS = 7 * 86_400  # until then, processes of the release before may still load it


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """One file for each signature of a kernel, named after everything that its machine code depends on."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._sources = _source_digest(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(OSError):
            content = self._path(signature, context.codegen()).read_bytes()
            checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if payload and checksum == _checksum(payload):
                return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses in this process
            return
        payload = serialize.dumps(compiled._reduce())
        with suppress(OSError):  # on a full disk, the next process compiles it again
            path = self._path(signature, compiled.codegen)
            self._remove_stale(path.parent)
            draft = path.with_suffix(f".{os.urandom(8).hex()}.draft")
            try:
                draft.write_bytes(_checksum(payload) + payload)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        variant = _digest(repr(signature), repr(codegen.magic_tuple()))  # the latter names the processor
        return _folder() / f"{self._name}-{self._sources}-{variant}.kernel"

    def _remove_stale(self, folder: Path) -> None:
        for path in folder.glob(f"{self._name}-*"):
            if self._sources not in path.name and time.time() - path.stat().st_mtime > _STALE_AFTER_SECONDS:
                path.unlink(missing_ok=True)


@cache
def _source_digest(path: Path) -> str:
    """Digest a file, the kernel files that it imports at any depth, and the versions of the compiler."""
    source = path.read_text("utf-8")
    imported = (_KERNELS.joinpath(*module.split(".")).with_suffix(".py") for module in _KERNEL_IMPORT.findall(source))
    return _digest(source, *map(_source_digest, imported), sys.version, numba.__version__, np.__version__)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)


def _folder() -> Path:
    """Return the first folder that can be written to."""
    for folder in _candidate_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    raise PermissionError("no folder can hold compiled kernels")


def _candidate_folders() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
    yield _KERNELS / "__pycache__"
    with suppress(RuntimeError):  # the account has no home
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nextpick")
    private = Path(tempfile.gettempdir(), f"nextpick-kernels-{os.geteuid()}")
    private.mkdir(mode=0o700, exist_ok=True)
    status = private.lstat()
    if status.st_uid == os.geteuid() and not status.st_mode & 0o077:  # whoever can write there can run code here
        yield private
