"""Workers read files where they lie, and the outcomes are those of an upload."""

import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dartcrane import Client
from dartcrane.errors import InputError, KeyConflictError
from tests import rules
from tests.formats.saving import delimited, json_lines, table, workbook
from tests.reliability.conftest import PATIENCE, Jobs
from tests.stack import dartcrane, parsed
from tests.storage.conftest import bytes_received, outcomes_of

JOBS = [job | {"id": f"김하늘 {job['id']}"} for job in rules.mixed_jobs(600, bad_share=0.05)]
LINES = json_lines(JOBS)
GOOD = '{"dart_result": "1S2D*3T"}\n'


def parquet(jobs, group_rows=50):
    columns = {name: [job.get(name) for job in jobs] for name in ("id", "dart_result", "board", "moves")}
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, row_group_size=group_rows)
    return sink.getvalue().to_pybytes()


def uneven_lines():
    """Blank lines, and lines that cover several spans."""
    rng = random.Random(1)
    notes = [json.dumps({"note": "x" * rng.choice([0, 4000, 30_000]), **job}) for job in JOBS[:30]]
    return "".join(line + rng.choice(["\n", "\r\n", "\n" * 9000]) for line in notes).rstrip()


FILES = {
    "plain.jsonl": LINES.encode(),
    "uneven.jsonl": uneven_lines().encode(),
    "oversized.jsonl": (GOOD + '{"id": "big", "note": "' + "x" * (5 << 20) + '"}\n' + GOOD).encode(),
    "marked.jsonl": LINES.encode("utf-8-sig"),
    "powershell.jsonl": LINES.encode("utf-16"),
    "korean.jsonl": LINES.encode("cp949"),
    "macintosh.jsonl": LINES.replace("\n", "\r").encode(),
    "packed-in-secret.jsonl": gzip.compress(LINES.encode(), 0),
    "packed.jsonl.gz": gzip.compress(LINES.encode()),
    "array.json": json.dumps(JOBS).encode(),
    "table.csv": delimited(table(JOBS)).encode(),
    "book.xlsx": workbook(table(JOBS)),
    "groups.parquet": parquet(JOBS),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_in_place_gives_the_outcomes_of_its_upload(client, uploader, folder, name):
    (folder / name).write_bytes(FILES[name])
    wanted = outcomes_of(uploader.submit(folder / name))
    batch = client.submit(folder / name)
    assert outcomes_of(batch) == wanted != []
    assert (batch.status().total, batch.status().progress) == (len(wanted), 1)


def test_options_reach_the_workers(client, uploader, folder):
    path = folder / "jobs.log"
    path.write_text(json_lines({"who": number, "dart_result": "2T", "mark": 8} for number in range(500)))
    options = {"format": "jsonl", "relaxed": True, "keep": True, "columns": {"id": "who", "expected": "mark"}}
    found = outcomes_of(client.submit(path, **options))
    assert found == outcomes_of(uploader.submit(path, **options))
    assert (found[-1]["id"], found[-1]["match"], found[-1]["input"]["mark"]) == (499, True, 8)


def test_a_large_file_is_cut_into_spans_and_none_of_it_goes_to_redis(stack, root, own_client):
    jobs = Jobs(root / "jobs.jsonl", 20_000)
    own_client.status()  # loads the scripts
    before = bytes_received(stack)
    batch = own_client.submit(jobs.path)
    assert bytes_received(stack) - before < jobs.path.stat().st_size / 100
    service = own_client.status()
    assert service.backlog_chunks >= 8
    assert 10_000 < service.backlog_jobs < 40_000
    stack.start_worker(2, storage=root)
    jobs.check(batch)


def test_a_stream_reads_in_place_and_frees_what_it_has_given(shared, client, folder):
    jobs = Jobs(folder / "jobs.jsonl", 20_000)
    with client.stream(jobs.path) as batch:
        jobs.check(batch)
        assert shared.redis.hlen(f"dartcrane:batch:{batch.id}:outcomes") == 0


@pytest.mark.parametrize("problems", [False, True])
def test_an_offset_and_a_limit_choose_among_the_blocks_of_spans(client, folder, problems):
    for number in range(40):
        (folder / f"{number:02}.jsonl").write_text(json_lines(JOBS[number * 15 : number * 15 + 15]))
    batch = client.submit(folder)
    wanted = [outcome for outcome in outcomes_of(batch) if not problems or "error" in outcome]
    for offset, limit in [(0, 0), (0, 1), (7, 20), (len(wanted) - 1, 5), (len(wanted), None), (3, None)]:
        assert outcomes_of(batch, offset=offset, limit=limit, problems=problems) == wanted[offset:][:limit]


def test_many_files_make_one_batch_in_order_of_name(client, uploader, folder, tmp_path):
    names = ["a.csv", "a/deep/1.parquet", "b.jsonl", "c.jsonl.gz"]
    (folder / "a" / "deep").mkdir(parents=True)
    for name, like in zip(
        names, ["table.csv", "groups.parquet", "plain.jsonl", "packed.jsonl.gz"], strict=True
    ):
        (folder / name).write_bytes(FILES[like])
    for hidden in (".DS_Store", "_SUCCESS", "a/_temporary"):
        (folder / hidden).write_text("no jobs")
    (folder / "a" / "circle").symlink_to(folder)
    outside = tmp_path / "outside.jsonl"
    outside.write_text(GOOD)

    found = outcomes_of(client.submit([folder, outside]))
    assert found == outcomes_of(uploader.submit([folder, outside]))
    files = [str(folder / name) for name in names for _ in JOBS]
    assert [outcome["file"] for outcome in found] == [*files, str(outside)]
    assert [outcome.get("result") for outcome in found] == [*map(rules.answer, JOBS * 4), 37]
    assert [found[place * len(JOBS)]["row"] for place in range(5)] == [2, 1, 1, 1, 1]


def test_among_several_files_one_that_cannot_be_read_costs_only_itself(client, uploader, folder):
    damaged = {
        "cut.parquet": FILES["groups.parquet"][:-100],
        "empty.csv": b"",
        "no-header.csv": b"a,b\n" * 5000,
        "notes.pdf": b"%PDF",
        "table.jsonl": FILES["table.csv"],
    }
    for name, content in {**damaged, "z.jsonl": GOOD.encode()}.items():
        (folder / name).write_bytes(content)
    for sender in (client, uploader):
        *errors, good, missing = outcomes_of(sender.submit([folder, folder / "missing.csv"]))
        assert [outcome["file"] for outcome in errors] == [str(folder / name) for name in damaged]
        assert {outcome["error"]["code"] for outcome in [*errors, missing]} == {"unreadable_file"}
        assert (good["result"], "No such file" in missing["error"]["message"]) == (37, True)


def test_a_damaged_row_group_is_reported_at_its_own_row(client, folder):
    content = bytearray(FILES["groups.parquet"])
    group = pq.ParquetFile(pa.BufferReader(FILES["groups.parquet"])).metadata.row_group(11)
    start = group.column(0).dictionary_page_offset
    content[start : start + 50] = bytes(50)
    (folder / "a.parquet").write_bytes(content)
    (folder / "b.jsonl").write_text(GOOD)
    *found, _ = outcomes_of(client.submit(folder))
    assert found[-1]["error"]["code"] == "unreadable_file"
    assert [outcome["row"] for outcome in found] == list(range(1, len(found) + 1))


def test_the_only_file_fails_its_batch_after_the_outcomes_so_far(shared, client, folder):
    path = folder / "cut.jsonl.gz"
    path.write_bytes(gzip.compress(GOOD.encode() * 100_000)[:-20])
    batch = client.submit(path)
    status = batch.wait(PATIENCE)
    assert (status.state, "cut.jsonl.gz" in status.error, "cut short" in status.error) == (
        "failed",
        True,
        True,
    )
    with pytest.raises(InputError, match="cut short"):
        outcomes_of(batch)
    done = shared.run("results", batch.id)
    assert (done.returncode, len(parsed(done.stdout))) == (2, status.scored)
    assert 0 < status.scored < 100_000


def test_a_key_gives_the_same_batch_until_a_file_changes(client, folder):
    jobs, key = Jobs(folder / "jobs.jsonl", 2000), str(folder)
    batch = client.submit(jobs.path, key=key)
    assert client.submit(jobs.path, key=key).id == batch.id
    jobs.check(batch)
    Jobs(jobs.path, 2000, seed=1)
    with pytest.raises(KeyConflictError):
        client.submit(jobs.path, key=key)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (["1S2D3T", "1S2S3S"], "bare strings"),
        ("ftp://user:secret@host/jobs.csv", "a storage URL is s3://"),
        ("s3://key:secret@bucket/jobs.csv", "a storage URL is s3://"),
        ("s3://bucket/live/../other.csv", "give the path in full"),
    ],
)
def test_what_names_no_source_gets_one_clear_error(client, given, words):
    with pytest.raises(InputError, match=words) as raised:
        client.submit(given)
    assert "secret" not in str(raised.value)


def test_an_empty_folder_is_refused(client, folder):
    with pytest.raises(InputError, match="holds no files"):
        client.submit(folder)


def test_a_private_worker_reads_and_writes_in_place_with_no_setting(shared, tmp_path):
    jobs = Jobs(tmp_path / "a, b.jsonl", 5000)
    done = dartcrane("score", jobs.path.name, "--to", "out", cwd=tmp_path, chunk_bytes=4096)
    assert (done.returncode, done.stdout) == (1, b"")
    parts = sorted((tmp_path / "out").glob("part-*.jsonl"))
    assert [outcome.get("result") for part in parts for outcome in parsed(part.read_bytes())] == jobs.answers


def test_a_private_client_takes_roots(shared, tmp_path):
    jobs = Jobs(tmp_path / "jobs.jsonl", 100)
    with Client.private(storage=[tmp_path]) as client:
        jobs.check(client.submit(jobs.path, to=tmp_path / "out"))


def test_a_file_url_is_read_whether_or_not_it_is_inside_the_roots(client, uploader, folder):
    jobs = Jobs(folder / "my jobs.jsonl", 10)
    for place in (jobs.path.as_uri(), folder.as_uri()):
        assert outcomes_of(uploader.submit(place)) == outcomes_of(client.submit(place))
