"""Every setting, read from `DARTCRANE_*` environment variables."""

from typing import Any, Literal

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from dartcrane.errors import SettingsError

LOCAL_REDIS_URL = "redis://localhost:6379/0"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DARTCRANE_", env_ignore_empty=True, frozen=True)

    redis_url: SecretStr | None = None
    """`redis://`, `rediss://` or `unix://`. It serves as broker, result backend and store."""

    retention_seconds: int = Field(24 * 3600, ge=1, le=365 * 24 * 3600)
    """How long outcomes stay after their batch ends. Longer costs Redis memory."""

    outage_seconds: float = Field(120, ge=0, allow_inf_nan=False)
    """How long a client that has reached Redis keeps trying once Redis is gone."""

    chunk_bytes: int = Field(2 << 20, ge=1, le=4 << 20)
    """Input for one task. Smaller costs throughput; larger keeps other batches waiting longer."""

    storage: str = ""
    """The folders and storage URLs, between commas, in which workers may read and write files."""

    token: SecretStr | None = None
    """The gateway's bearer token. Without one it listens on loopback only."""

    max_upload_bytes: int = Field(4 << 30, ge=1)
    """The largest upload that the gateway takes, counted after unpacking."""

    log_format: Literal["text", "json"] = "text"

    @property
    def url(self) -> str:
        return self.redis_url.get_secret_value() if self.redis_url else LOCAL_REDIS_URL


def load_settings(**overrides: Any) -> Settings:
    """Read the environment. An override that is None or empty leaves its setting to the environment."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value not in (None, "")})
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise SettingsError(f"DARTCRANE_{str(error['loc'][0]).upper()}: {error['msg']}") from None
