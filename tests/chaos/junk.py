"""Queue entries that are no task message: plain rubbish, and real messages with one part spoiled."""

import copy
import json
from base64 import b64encode
from functools import cache

from dartcrane.store.keys import BULK_QUEUE, BULK_TASK

RUBBISH = [
    b"",
    b"hello",
    b"\xff\xfe\x00",
    b"null",
    b"[]",
    b"{}",
    b"[" * 5000,
    b'{"__type__":1,"__value__":2}',
]
ODD_VALUES = [None, "x", -1, [], [[]], {"a": 1}]
HEADERS = "eta expires timelimit retries group shadow argsrepr stamps stamped_headers compression redelivered"


def _encoded(body):
    return b64encode(json.dumps(body).encode()).decode()


def _message(task, queue, arguments):
    return {
        "body": _encoded([arguments, {}, {}]),
        "content-type": "application/json",
        "content-encoding": "utf-8",
        "headers": {"id": "UNIQUE", "task": task},
        "properties": {
            "body_encoding": "base64",
            "delivery_tag": "UNIQUE",
            "delivery_info": {"exchange": "", "routing_key": queue},
        },
    }


def _spoiled(message):
    places = [
        *([name] for name in message),
        *(["headers", name] for name in [*message["headers"], *HEADERS.split()]),
        *(["properties", name] for name in [*message["properties"], "priority", "reply_to"]),
        *(["properties", "delivery_info", name] for name in ("exchange", "routing_key")),
    ]
    for *path, name in places:
        for value in ODD_VALUES:
            part = whole = copy.deepcopy(message)
            for step in path:
                part = part[step]
            part[name] = value
            yield whole
    for value in ODD_VALUES:
        embedded = dict.fromkeys(["callbacks", "errbacks", "chain", "chord"], value)
        for body in (value, [value, {}, {}], [[value] * 3, {}, {}], [[], value, {}], [[], {}, embedded]):
            yield message | {"body": _encoded(body)}


@cache
def junk():
    job = _message("dartcrane.score", "dartcrane", [{"dart_result": "1S2S3S"}])
    chunk = _message(BULK_TASK, BULK_QUEUE, [])
    entries = [json.dumps(entry) for entry in (*_spoiled(job), *_spoiled(chunk))]
    return RUBBISH + [entry.replace("UNIQUE", f"junk-{n}").encode() for n, entry in enumerate(entries)]
