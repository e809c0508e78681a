"""slow_link PORT REDIS_PORT BYTES_A_SECOND: Redis's network card. Connections share that rate each way."""

import asyncio
import sys
import time
from contextlib import closing, suppress

import uvloop

PACKET_BYTES = 1 << 16
BUFFER_SECONDS = 0.002  # a sleep cannot be shorter, so the wire takes this much before it holds anyone up


class Wire:
    def __init__(self, bytes_a_second):
        self._bytes_a_second = bytes_a_second
        self._free_at = 0

    async def carry(self, reader, writer):
        with closing(writer), suppress(OSError, RuntimeError):  # either end may hang up
            while packet := await reader.read(PACKET_BYTES):
                now = time.monotonic()
                self._free_at = max(self._free_at, now) + len(packet) / self._bytes_a_second
                if self._free_at - now > BUFFER_SECONDS:
                    await asyncio.sleep(self._free_at - now - BUFFER_SECONDS / 2)
                writer.write(packet)
                await writer.drain()


async def main(port, redis_port, bytes_a_second):
    inward, outward = Wire(bytes_a_second), Wire(bytes_a_second)

    async def connect(reader, writer):
        redis_reader, redis_writer = await asyncio.open_connection("127.0.0.1", redis_port)
        await asyncio.gather(inward.carry(reader, redis_writer), outward.carry(redis_reader, writer))

    server = await asyncio.start_server(connect, "127.0.0.1", port)
    print("ready", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
