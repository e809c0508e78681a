"""A gateway that has little patience and little room, so that tests reach its limits."""

from dartcrane import gateway
from dartcrane.client import gatherer, upload
from dartcrane.gateway import service
from dartcrane.settings import load_settings


def main():
    service.DOWNLOAD_BYTES = 0
    gatherer.MOST_BYTES = 1000
    upload.NO_ROOM_SECONDS = 0.3
    gateway.serve(load_settings(), "127.0.0.1", 0, stall_seconds=0.6, score_seconds=0.3)
