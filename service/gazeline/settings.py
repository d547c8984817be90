"""What an operator can set. Each field is also the environment variable `GAZELINE_<NAME>`."""

import os
import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

ENV_PREFIX = "GAZELINE_"
_MIB = 1024 * 1024

Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


def _split(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [part.strip() for part in value.strip(", ").split(",")]


def _shaped(pattern: str, remedy: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.IGNORECASE | re.ASCII):
            raise ValueError(remedy)
        return text.lower().rstrip("/")

    return AfterValidator(check)


def _check_key(key: SecretStr) -> SecretStr:
    if not re.fullmatch("[!-~]+", key.get_secret_value()):
        raise ValueError("give keys of ASCII without spaces, with commas between them")
    return key


_NAME = r"([\w.-]+|\[[0-9a-f:.]+\])"
_COMMAS = BeforeValidator(_split)
_Key = Annotated[SecretStr, AfterValidator(_check_key)]
_Address = Annotated[str, _shaped(rf"{_NAME}:\d{{1,5}}", "give HOST:PORT, as in localhost:8001")]
_Host = Annotated[str, _shaped(_NAME, "give names without a port, as in gaze.example.org")]
_Origin = Annotated[
    str,
    _shaped(rf"\*|[a-z-]+://{_NAME}(:\d+)?/?", "give origins such as https://example.org, or *"),
]


def is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def shipped_models() -> Path:
    """The copy that a wheel carries, or else the checkout's."""
    package = Path(__file__).resolve().parent
    packaged = package / "model_repository"
    return packaged if packaged.is_dir() else package.parents[1] / "model_repository"


class Settings(BaseSettings):
    """The settings of one worker process; docs/settings.md describes each."""

    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    workers: PositiveInt = 1
    threads: PositiveInt = min(os.cpu_count() or 1, 4)
    models: Path = Field(default_factory=shipped_models)
    triton: _Address | None = None
    triton_networks: Annotated[tuple[Literal["face", "gaze"], ...], NoDecode, _COMMAS] = ("gaze",)
    detector: Literal["learned", "dlib"] = "learned"
    log_requests: bool = True

    api_keys: Annotated[tuple[_Key, ...], NoDecode, _COMMAS] = ()
    origins: Annotated[tuple[_Origin, ...], NoDecode, _COMMAS] = ()
    hosts: Annotated[tuple[_Host, ...], NoDecode, _COMMAS] = ()
    allow_anonymous: bool = False

    max_body_bytes: PositiveInt = 32 * _MIB
    max_pixels: int = Field(default=64_000_000, gt=0, le=178_000_000)  # Pillow opens no more
    max_in_flight: PositiveInt = 64
    max_buffered_bytes: PositiveInt = 128 * _MIB
    body_timeout_s: Seconds = 30
    deadline_s: Seconds = 30
    triton_timeout_s: Seconds = 5

    max_streams: PositiveInt = 32
    max_frame_bytes: PositiveInt = 16 * _MIB
    max_frame_pixels: int = Field(default=4096 * 2160, gt=0, le=178_000_000)
    stream_idle_s: Seconds = 60

    max_calibration_samples: PositiveInt = 2000
    max_calibration_bytes: PositiveInt = 4 * _MIB
