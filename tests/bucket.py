"""An S3 server on loopback: SeaweedFS, or moto where that is missing."""

import json
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import httpx
from obstore.store import S3Store

from tests.stack import eventually, free_port

SEAWEED = shutil.which("weed")
MOTO = shutil.which("moto_server", path=Path(sys.executable).parent)
KEY, SECRET = "made-up-key", "made-up-secret"


class Bucket:
    """`url` is its `s3://` URL, and `variables` tell any process how to reach it."""

    name = "scores"
    url = f"s3://{name}"

    def __init__(self, stack):
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.variables = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        if SEAWEED:
            self.server = stack.start(*self._seaweed(stack.folder / "seaweed"))
        else:
            self.server = stack.start(MOTO, "--host", "127.0.0.1", "--port", self.port)
        eventually(self._create, 90)
        self.store = S3Store(
            self.name,
            endpoint=self.endpoint,
            region="us-east-1",
            access_key_id=KEY,
            secret_access_key=SECRET,
            client_options={"allow_http": True},
        )
        self.store.put("_ready", bytes(1 << 16))  # a new SeaweedFS holds the first such file back for 15 s

    def put(self, key, content):
        self.store.put(key, content)
        return f"{self.url}/{key}"

    def read(self, key):
        return bytes(self.store.get(key).bytes())

    def names(self, folder):
        return sorted(found["path"].removeprefix(f"{folder}/") for found in self.store.list(folder).collect())

    def freeze(self):
        self.server.signal_group(signal.SIGSTOP)

    def thaw(self):
        self.server.signal_group(signal.SIGCONT)

    def _seaweed(self, folder):
        folder.mkdir()
        actions = ["Admin", "Read", "Write", "List"]
        identities = [
            {"name": "tests", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": actions},
            {"name": "anonymous", "actions": ["Admin"]},  # to make the bucket without signing
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        flags = {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 4096,
            "volume.max": 40,
            "volume.minFreeSpace": 0,
            "s3.config": folder / "s3.json",
            "s3.port": self.port,
            "s3.port.grpc": free_port(),
            "s3.port.iceberg": 0,
        }
        for part in ("master", "volume", "filer"):
            flags[f"{part}.port"] = free_port()
            flags[f"{part}.port.grpc"] = free_port()
        return [SEAWEED, "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]

    def _create(self):
        with suppress(httpx.TransportError):
            return httpx.put(f"{self.endpoint}/{self.name}", trust_env=False).is_success
        return False
