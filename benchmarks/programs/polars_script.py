"""polars_script IN OUT GAME: the fastest script that we could write. No queue, no validation."""

import sys

import polars as pl

THROW = r"(\d+[SDT][*#]?)"
WORTH = {
    f"{number}{bonus}{option}": number**power * factor
    for number in range(11)
    for power, bonus in enumerate("SDT", 1)
    for option, factor in (("", 1), ("*", 2), ("#", -1))
}
FIELDS = {
    "dart": {"dart_result": pl.String},
    "crane": {"board": pl.List(pl.List(pl.UInt8)), "moves": pl.List(pl.UInt8)},
}


def score_darts(jobs):
    throws = pl.col("dart_result").str.extract_groups(f"^{THROW}{THROW}{THROW}").struct.unnest()
    first, second, third = (pl.col(name).cast(pl.Enum(list(WORTH))).to_physical() for name in "123")
    worth = pl.lit(pl.Series(WORTH.values(), dtype=pl.Int32)).gather
    # A star also doubles the throw before it.
    factor = pl.lit(pl.Series([2 if "*" in throw else 1 for throw in WORTH], dtype=pl.Int32)).gather
    result = worth(first) * factor(second) + worth(second) * factor(third) + worth(third)
    return jobs.select("id", throws).select("id", result=result)


def score_cranes(jobs):
    from benchmarks.programs.numba_crane import vanished  # darts need not wait for Numba to load

    def solve(frame):
        boards, moves = frame["board"], frame["moves"]
        flat = boards.explode().explode(), boards.list.len(), moves.explode(), moves.list.len()
        return frame.select("id", result=vanished(*(column.to_numpy() for column in flat)))

    return jobs.map_batches(solve, schema={"id": pl.String, "result": pl.Int64}, streamable=True)


if __name__ == "__main__":
    source, out, game = sys.argv[1:]
    score = score_darts if game == "dart" else score_cranes
    if source.endswith(".parquet"):
        score(pl.scan_parquet(source).select("id", *FIELDS[game])).sink_parquet(out)
    else:
        score(pl.scan_ndjson(source, schema={"id": pl.String} | FIELDS[game])).sink_ndjson(out)
