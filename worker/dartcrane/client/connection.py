"""A client's way to the service: its Redis, and its patience with outages."""

import math
import time
from collections.abc import Callable
from contextvars import ContextVar
from threading import Event
from typing import Concatenate, ParamSpec, TypeVar

from dartcrane.errors import (
    RedisFullError,
    RedisUnavailableError,
    RedisUnsuitableError,
    StorageUnavailableError,
)
from dartcrane.settings import Settings
from dartcrane.store.server import Server

NO_ROOM_SECONDS = 10

# Set by whoever runs a blocking call in a thread, and may want it to stop.
given_up: ContextVar[Event] = ContextVar("given_up")

Arguments = ParamSpec("Arguments")
Reply = TypeVar("Reply")


class Deadline:
    def __init__(self, timeout: float | None) -> None:
        self._at = math.inf if timeout is None else time.monotonic() + timeout
        self._given_up = given_up.get(None)

    @property
    def left(self) -> float:
        if self._given_up and self._given_up.is_set():
            return 0
        return max(0, self._at - time.monotonic())  # in this order, a timeout of NaN has run out


class Connection:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.server = Server(settings.url)
        self._reached = self._checked = False

    def check(self, deadline: Deadline) -> None:
        """Refuse a Redis that cannot be trusted with a batch, before giving it the first."""
        if not self._checked:
            self.patiently(deadline, Server.check)
            self._checked = True

    def patiently(
        self,
        deadline: Deadline,
        step: Callable[Concatenate[Server, Arguments], Reply],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Reply:
        """Run a step of the store, and repeat it through an outage. A Redis never reached fails at once."""
        outage = None
        while True:
            try:
                reply = step(self.server, *arguments, **options)
            except RedisUnsuitableError:
                raise
            except RedisUnavailableError as error:
                # Many workers' buffers can fill a small Redis for a moment.
                longest = NO_ROOM_SECONDS if isinstance(error, RedisFullError) else math.inf
                outage = outage or Deadline(min(self.settings.outage_seconds, longest))
                if not (self._reached and outage.left and deadline.left):
                    raise
                time.sleep(min(0.2, deadline.left))
            else:
                self._reached = True
                return reply

    def with_storage(self, deadline: Deadline, step: Callable[[], Reply]) -> Reply:
        """Run a call to the storage, and repeat it through an outage."""
        outage = Deadline(self.settings.outage_seconds)
        while True:
            try:
                return step()
            except StorageUnavailableError:
                if not outage.left or not deadline.left:
                    raise
            time.sleep(min(0.2, deadline.left))

    def close(self) -> None:
        self.server.close()
