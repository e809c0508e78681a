"""The service as the routes reach it. It holds connections and threads, and nothing of any batch."""

from collections.abc import Callable

from dartcrane.client.batch import Batch
from dartcrane.client.sync import Client
from dartcrane.formats.names import OUTPUT_FORMATS
from dartcrane.gateway.lane import Lane
from dartcrane.gateway.watcher import Watcher
from dartcrane.settings import Settings
from dartcrane.store.server import Server
from dartcrane_schemas import BatchStatus


class Service:
    def __init__(self, settings: Settings, stopping: Callable[[], bool]) -> None:
        self.settings = settings
        # In an outage, callers get a 503 and choose their own patience.
        self.client = Client(settings.url, outage_seconds=0)
        self.server = Server(settings.url)
        self.uploads = Lane(64)
        # More would only fight the event loop for the interpreter, and a workbook can take a minute.
        self.downloads = {format_name: Lane(2) for format_name in OUTPUT_FORMATS}
        self.scores = Lane(32)
        self.lookups = Lane(4)
        self.probes = Lane(2)
        self._watcher = Watcher(self.server, stopping)

    async def status(self, batch: Batch, wait: float = 0) -> BatchStatus:
        """The batch's status once it has ended, or after `wait` seconds."""
        status = await self.lookups.run(batch.status)
        if status.ended or not wait:
            return status
        await self._watcher.wait(batch.id, wait)
        return await self.lookups.run(batch.status)
