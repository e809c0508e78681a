"""Records what the installed release stores: `python -m tests.reliability.stored.record FORMAT > FILE`.

Each input is submitted twice: once to be finished, and once to stay queued. The file holds the commands
that rebuild that Redis, with bytes as Latin-1, and the outcomes that the release gave. A released format's
file is never recorded again.
"""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from dartcrane import Client
from tests.stack import Stack, environment, parsed

EXAMPLES = Path(__file__).parents[3] / "examples"
CRANE = "[[0,0,0,0,0],[0,0,1,0,3],[0,2,5,0,1],[4,2,4,4,2],[3,5,1,3,1]]"
TEXTS = {
    "typed.csv": (
        'Title\nid;Dart Result;board;moves;answer\n"a;1";"1S2D*3T";;;37.0\n\n'
        f'김;;"{CRANE}";1 5 3 5 1 2 1 4;(4)\n'
        '"Bob" Smith;1T1T1T;;;N/A\n"two\nlines";11S2D3T;;;\nwide;1S1S1S;;;3;more\nodd;1S1S1S;;;many\n'
    ),
    "notes.md": (
        "# Week 1\n\n| id | dartResult | board | moves | answer |\n|---|---|---|---|---|\n"
        f"| a\\|b | `1S2D\\*3T` | | | **37** |\n| c | | {CRANE} | [1,5,3,5,1,2,1,4] | 5 |\n| d | 1X | | | |\n"
    ),
    "games.txt": '1S2D*3T\n\n"1d 2s 0t"\nhello\n',
    "long-row.jsonl": '{"id": 1, "dart_result": "1T1T1T"}\n{"id": "big", "note": "'
    + "x" * (5 << 20)
    + '"}\n',
}
IN_PLACE = "".join(f'{{"id": {number}, "dart_result": "{number % 12}S2D3T"}}\n' for number in range(40))


def main(stored_format):
    with TemporaryDirectory() as name, Stack(Path(name)) as stack:
        root = stack.folder / "root"
        root.mkdir()
        for file, text in TEXTS.items():
            (stack.folder / file).write_text(text)
        inputs = {file: (stack.folder / file, {}) for file in TEXTS}
        inputs["class.xlsx"] = EXAMPLES / "class.xlsx", {}
        if stored_format >= 2:
            (root / "jobs.jsonl").write_text(IN_PLACE)
            inputs["in place"] = root / "jobs.jsonl", {}
            inputs["kept, as a table"] = stack.folder / "typed.csv", {"keep": True, "output_format": "csv"}
        print(json.dumps(record(stack, root, inputs), indent=0))


def record(stack, root, inputs):
    os.environ.update(environment(storage=root, chunk_bytes=400))
    worker = stack.start_redis().start_dartcrane("worker", "-c", 1, settings={"storage": root})
    batches = {}
    with Client(stack.url) as client:
        for name, (path, options) in inputs.items():
            batch = client.submit(path, key=name, **options)
            batches[name] = {"finished": batch.id, "outcomes": parsed(b"".join(batch.json_lines()))}
        worker.popen.terminate()
        worker.popen.wait()
        for name, (path, options) in inputs.items():
            batches[name]["queued"] = client.submit(path, **options).id
    commands = [rebuilding(stack.redis, key) for key in sorted(stack.redis.keys("dartcrane*"))]
    words = [[word.decode("latin-1") for word in command] for command in commands]
    return {
        "recorded_at": stack.redis.time()[0] * 1000,
        "root": str(root),
        "batches": batches,
        "commands": words,
    }


def rebuilding(redis, key):
    match redis.type(key):
        case b"hash":
            return [b"HSET", key, *(word for pair in redis.hgetall(key).items() for word in pair)]
        case b"list":
            return [b"RPUSH", key, *redis.lrange(key, 0, -1)]
        case b"zset":
            pairs = redis.zrange(key, 0, -1, withscores=True)
            return [b"ZADD", key, *(word for member, score in pairs for word in (b"%d" % score, member))]
        case b"stream":
            [(entry, fields)] = redis.xrange(key)
            return [b"XADD", key, entry, b"state", fields[b"state"]]
    return [b"SET", key, redis.get(key)]


if __name__ == "__main__":
    main(int(sys.argv[1]))
