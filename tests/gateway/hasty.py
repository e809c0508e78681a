"""A gateway that gives up within a second, so that no test waits out its real patience."""

from dartcrane import gateway
from dartcrane.client import upload
from dartcrane.settings import load_settings


def main():
    upload.NO_ROOM_SECONDS = 0.3
    gateway.serve(load_settings(), "127.0.0.1", 0, stall_seconds=0.6, score_seconds=0.3)
