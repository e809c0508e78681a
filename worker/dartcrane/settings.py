"""Every setting, read from `DARTCRANE_*` environment variables."""

import os
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from dartcrane.errors import SettingsError

LOCAL_REDIS_URL = "redis://localhost:6379/0"
_YEAR = 365 * 24 * 3600


class Secret:
    """Text that no log or traceback shows."""

    def __init__(self, text: str) -> None:
        self._text = text

    def get_secret_value(self) -> str:
        return self._text


class Settings(Struct, frozen=True):
    """Not a Pydantic model, since every command reads these before it can do anything else."""

    redis_url: Secret | None = None
    """It serves as broker, result backend and store."""

    retention_seconds: Annotated[int, Meta(ge=1, le=_YEAR)] = 24 * 3600
    """How long outcomes stay after their batch ends. Longer costs Redis memory."""

    outage_seconds: Annotated[float, Meta(ge=0, le=1e300)] = 120
    """How long a client that has reached Redis keeps trying once Redis, or the storage, is gone."""

    chunk_bytes: Annotated[int, Meta(ge=1, le=4 << 20)] = 2 << 20
    """Input for one task. Smaller costs throughput; larger keeps other batches waiting longer."""

    storage: str = ""
    """The folders and storage URLs, between commas, in which workers may read and write files."""

    token: Secret | None = None
    """The gateway's bearer token. Without one it listens on loopback only."""

    max_upload_bytes: Annotated[int, Meta(ge=1)] = 4 << 30
    """The largest upload that the gateway takes, counted after unpacking."""

    log_format: Literal["text", "json"] = "text"

    @property
    def url(self) -> str:
        return self.redis_url.get_secret_value() if self.redis_url else LOCAL_REDIS_URL


def load_settings(**overrides: Any) -> Settings:
    """Read the environment. An override that is None or empty leaves its setting to the environment."""
    given = {name: os.environ.get(_variable(name)) for name in Settings.__struct_fields__}
    given.update({name: value for name, value in overrides.items() if value not in (None, "")})
    values = {name: value for name, value in given.items() if value not in (None, "")}
    try:
        return msgspec.convert(values, Settings, strict=False, dec_hook=lambda _, text: Secret(text))
    except msgspec.ValidationError as error:
        reason, _, field = str(error).partition(" - at `$.")
        raise SettingsError(f"{_variable(field.removesuffix('`'))}: {reason}") from None


def _variable(name: str) -> str:
    return f"DARTCRANE_{name.upper()}"
