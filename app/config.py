"""Settings, read once from the environment and checked at start."""

import difflib
import json
import math
import os
import re
import secrets
import tempfile
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import ByteSize, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.errors import ConfigurationError

PREFIX = "NEXTPICK_"
_KEYS = ("api_key", "admin_key", "read_key", "metrics_key")
_KUBERNETES_NAME = re.compile(r"_PORT(_|$)|_SERVICE_HOST$")


class Scale(NamedTuple):
    """The lowest and the highest rating allowed."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g}..{self.high:g}"


DEFAULT_SCALE = Scale(0, 5)


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Count the cores that this process may use, heeding a container's CPU quota under cgroup v2 or v1."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # no quota is "max" in v2, and -1 in v1
            quota, period = (int(word) for file in files for word in (cgroup / file).read_text().split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("nextpick-data")
    database_url: SecretStr | None = None
    rating_scale: Annotated[Scale | None, NoDecode] = None
    liked_from: float | None = Field(None, allow_inf_nan=False)
    retrain_every: str = "15m"
    keep_events_days: int | None = Field(None, ge=1, le=36_500)
    models: Annotated[dict[str, dict[str, Any]] | None, NoDecode] = None  # None is `auto`
    text_model: str | None = None
    threads: int | None = Field(None, ge=1, le=256)
    snapshot_url: SecretStr | None = None
    ray_address: str | None = None
    max_import_bytes: ByteSize = Field(ByteSize(20 << 30), gt=0)
    log_requests: Literal["notable", "all"] = "notable"
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    read_key: SecretStr | None = None
    metrics_key: SecretStr | None = None
    path_prefix: str = ""

    @field_validator("rating_scale", mode="before")
    @classmethod
    def _parse_scale(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        with suppress(ValueError):
            low, high = map(float, value.split(".."))
            if -1e9 <= low < high <= 1e9:
                return Scale(low, high)
        raise ValueError("expected the lowest and the highest rating, such as 1..5")

    @field_validator("models", mode="before")
    @classmethod
    def _parse_models(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        if value.lstrip().startswith("{"):
            return json.loads(value)
        return None if value.strip() == "auto" else {name.strip(): {} for name in value.split(",")}

    @field_validator(*_KEYS)
    @classmethod
    def _check_key(cls, key: SecretStr | None) -> SecretStr | None:
        if key and not re.fullmatch(r"[!-~]+", key.get_secret_value()):
            raise ValueError("a key travels in a header, so it must be ASCII with no spaces")
        return key

    @field_validator("path_prefix")
    @classmethod
    def _check_prefix(cls, prefix: str) -> str:
        if not re.fullmatch(r"(/[\w~-][\w.~-]*)*/?", prefix, re.ASCII):
            raise ValueError("expected a path such as /reco")
        return prefix.removesuffix("/")

    @property
    def local_only(self) -> bool:
        """Whether no key guards the data, so that only local requests may be answered."""
        return not (self.api_key or self.read_key)

    def training_threads(self) -> int:
        return self.threads or usable_cores()

    def folder(self) -> Path:
        """Return the data folder, creating it private to this account if it is new."""
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigurationError(f"{PREFIX}DATA_DIR: cannot use {self.data_dir}: {error}") from None
        return self.data_dir

    def admin_secret(self) -> str:
        """Return the admin key: the setting, or one generated once and kept in the data folder."""
        if self.admin_key:
            return self.admin_key.get_secret_value()
        if self.snapshot_url:
            raise ConfigurationError(f"replicas must share one admin key: set {PREFIX}ADMIN_KEY on each")
        path = self.folder() / "admin.key"
        if not path.exists():
            # A link appears whole or not at all, so processes that start together agree on one key.
            with tempfile.NamedTemporaryFile(dir=path.parent, buffering=0) as draft:
                draft.write(f"{secrets.token_urlsafe(32)}\n".encode())
                os.fsync(draft.fileno())
                with suppress(FileExistsError):
                    os.link(draft.name, path)
        if not (key := path.read_text().strip()):
            raise ConfigurationError(f"{path} is empty: delete it to have a new admin key generated")
        return key


def load_settings() -> Settings:
    _refuse_near_misses()
    try:
        settings = Settings()
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        raise ConfigurationError(f"{PREFIX}{str(first['loc'][0]).upper()}: {cause}") from None
    for one, other in combinations(_KEYS, 2):
        if getattr(settings, one) and getattr(settings, one) == getattr(settings, other):
            raise ConfigurationError(f"{PREFIX}{one.upper()} and {PREFIX}{other.upper()} must differ")
    return settings


def _refuse_near_misses() -> None:
    known = [field.upper() for field in Settings.model_fields]
    for name in os.environ:
        rest = name.upper().removeprefix(PREFIX)
        if rest == name.upper() or rest in known or _KUBERNETES_NAME.search(name):
            continue
        if close := difflib.get_close_matches(rest, known, n=1, cutoff=0.75):
            raise ConfigurationError(f"{name} is not a setting. Did you mean {PREFIX}{close[0]}?")
