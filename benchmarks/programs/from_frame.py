"""from_frame IN OUT: a Polars frame in and an Arrow table out, through the Python client.

It prints the seconds from loading the client to having the table, which leave out both Parquet files.
"""

import sys
import time

import polars as pl

import dartcrane

if __name__ == "__main__":
    source, out = sys.argv[1:]
    frame = pl.read_parquet(source)
    start = time.perf_counter()
    with dartcrane.Client() as client:
        batch = client.submit(frame)
        outcomes = batch.to_arrow()
        print(time.perf_counter() - start)
        batch.delete()
    pl.from_arrow(outcomes).write_parquet(out)
