"""What a queue entry must look like. A malformed one would end each worker in turn, or block the queue."""

import json
from base64 import b64decode
from typing import Any, Literal

import msgspec
from kombu.compression import decompress
from kombu.utils.json import loads
from msgspec import Struct


class _Headers(Struct):
    id: str
    task: str
    compression: str | None = None
    timelimit: tuple[float | None, float | None] | None = None
    stamped_headers: list[str] | None = None
    stamps: dict[str, Any] | None = None


class _Canvas(Struct):
    errbacks: list[dict[str, Any]] | None = None
    chain: list[dict[str, Any]] | None = None
    chord: dict[str, Any] | None = None


class _DeliveryInfo(Struct):
    exchange: str
    routing_key: str


class _Properties(Struct):
    delivery_tag: str
    delivery_info: _DeliveryInfo
    body_encoding: Literal["base64"]


class _Envelope(Struct, rename="kebab"):
    """As much of a Celery message as a worker relies on without checking."""

    body: str
    headers: _Headers
    properties: _Properties
    content_type: Literal["application/json"]


_Body = tuple[list[Any], dict[str, Any], _Canvas | None]


def is_task_message(entry: bytes) -> bool:
    try:
        envelope = msgspec.convert(loads(entry), _Envelope)
        body = b64decode(envelope.body)
        if envelope.headers.compression:
            body = decompress(body, envelope.headers.compression)
        msgspec.convert(json.loads(body), _Body)
    except Exception:  # kombu's decoder runs hooks that may raise anything
        return False
    return True
