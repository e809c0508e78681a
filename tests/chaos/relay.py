"""A worker's network: `relay.py PORT REDIS_PORT DELAY`, where DELAY is the seconds that each reply takes.

SIGSTOP is a partition, after which SIGCONT delivers all that was held up. SIGUSR1 is a firewall
that forgets: the open connections go silent for good, and new ones work.
"""

import asyncio
import signal
import sys
from contextlib import closing, suppress

forgettings = []


async def carry(reader, writer, delay=0):
    era = len(forgettings)
    with closing(writer), suppress(OSError):
        while data := await reader.read(1 << 16):
            await asyncio.sleep(delay)
            if era == len(forgettings):
                writer.write(data)
                await writer.drain()


async def connect(reader, writer):
    with closing(writer), suppress(OSError):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", sys.argv[2])
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer, float(sys.argv[3])))


async def main():
    asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, forgettings.append, None)
    server = await asyncio.start_server(connect, "127.0.0.1", sys.argv[1])
    print("listening", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
