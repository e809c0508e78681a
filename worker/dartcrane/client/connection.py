"""A client's way to the service: its Redis, its Celery app, and its patience with outages."""

import math
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from dartcrane.errors import RedisFullError, RedisUnavailableError, RedisUnsuitableError
from dartcrane.settings import Settings
from dartcrane.store.server import Server

if TYPE_CHECKING:
    from dartcrane.broker import App

NO_ROOM_SECONDS = 10

Arguments = ParamSpec("Arguments")
Reply = TypeVar("Reply")


class Deadline:
    def __init__(self, timeout: float | None) -> None:
        self._at = math.inf if timeout is None else time.monotonic() + timeout

    @property
    def left(self) -> float:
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

    def publish(self, batch_id: str, chunks: list[int]) -> None:
        if chunks:
            self._app.publish(batch_id, chunks)

    def close(self) -> None:
        if app := self.__dict__.pop("_app", None):
            app.close()
        self.server.close()

    @cached_property
    def _app(self) -> "App":
        from dartcrane.broker import App  # clients that only poll need not load Celery

        return App(self.settings, self.server)
