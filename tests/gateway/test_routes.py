"""What each route does for a caller who gets it right."""

import csv
import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO, StringIO

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dartcrane import Client
from tests import rules
from tests.gateway.harness import JOB, JSON_LINES, OUTCOME, Gateway, answer, problem
from tests.stack import assert_right, parsed

FORM = "multipart/form-data"
PARQUET = "application/vnd.apache.parquet"
WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def workbook(**sheets):
    book, file = openpyxl.Workbook(), BytesIO()
    for title, game in sheets.items():
        sheet = book.create_sheet(title)
        sheet.append(["id", "dartResult"])
        sheet.append(["a1", game])
    book.save(file)
    return file.getvalue()


def parquet():
    file = BytesIO()
    pq.write_table(pa.Table.from_pylist([json.loads(JOB)]), file)
    return file.getvalue()


FILES = {
    "application/x-ndjson": JOB,
    "application/jsonl; charset*=utf-8''%00": JOB,
    "application/json": b"[\n" + JOB + b"]",
    "Text/CSV; charset=UTF-8": b"id,dart_result\na1,1S2D*3T\n",
    "text/tab-separated-values": b"id\tdart_result\na1\t1S2D*3T\n",
    "text/markdown": b"| id | dartResult |\n|---|---|\n| a1 | 1S2D*3T |\n",
    "text/plain": b"1S2D*3T\n",
    WORKBOOK: workbook(jobs="1S2D*3T"),
    PARQUET: parquet(),
}


@pytest.fixture(scope="module")
def batch(gateway):
    """A scored job, a rejected one and a mismatched one."""
    return gateway.submit(JOB + b'{"dart_result": "11S"}\n{"dart_result": "1S1S1S", "expected": 4}\n')


def test_one_job_gets_its_outcome(gateway):
    assert gateway.post("/v1/score", json=json.loads(JOB)).json() == OUTCOME
    crane = json.dumps({"board": rules.BOARD, "moves": rules.MOVES}, indent=2).encode("utf-8-sig")
    headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    assert gateway.post("/v1/score", content=gzip.compress(crane), headers=headers).json()["result"] == 4


@pytest.mark.parametrize(
    ("job", "code"),
    [(b'{"dart_result": "11S2D3T"}', "out_of_range"), (b"{", "invalid_json"), (JOB * 2, "invalid_json")],
)
def test_a_rejected_job_is_an_outcome_and_no_failed_request(gateway, job, code):
    response = gateway.post("/v1/score", content=job, headers={"Content-Type": "application/json"})
    assert (response.status_code, response.json()["error"]["code"]) == (200, code)
    assert response.json()["error"].keys() == {"code", "field", "message"}


def test_an_array_of_jobs_gets_an_array_of_outcomes(gateway):
    jobs = json.dumps([json.loads(JOB), None, [], {"dart_result": "2T"}], indent=2)
    headers = {"Content-Type": "application/json"}
    outcomes = gateway.post("/v1/score?relaxed=true", content=jobs, headers=headers).json()
    assert [(found["row"], found.get("result")) for found in outcomes] == [
        (1, 37),
        (2, None),
        (3, None),
        (4, 8),
    ]
    assert gateway.post("/v1/score", json=[]).json() == []


def test_callers_at_once_each_get_their_own_outcomes(gateway):
    def call(number):
        jobs = [{"id": number, "dart_result": f"{place}S0S0S"} for place in range(1, 2 + number % 3)]
        outcomes = gateway.post("/v1/score", json=jobs).json()
        return outcomes == [
            {"row": n, "id": number, "kind": "dart", "result": n} for n in range(1, len(jobs) + 1)
        ]

    with ThreadPoolExecutor(30) as threads:
        assert all(threads.map(call, range(150)))


@pytest.mark.parametrize("charset", ["euc-kr", "utf-16"])
def test_charset_names_the_encoding_of_a_single_job(gateway, charset):
    content = '{"id": "가", "dart_result": "1S2D*3T"}'.encode(charset)
    headers = {"Content-Type": f"application/json; charset={charset}"}
    assert gateway.post("/v1/score", content=content, headers=headers).json() == OUTCOME | {"id": "가"}


@pytest.mark.parametrize(
    ("framing", "body"),
    [
        ({"Content-Length": len(JOB)}, JOB),
        ({"Transfer-Encoding": "chunked"}, b"%x\r\n%b\r\n0\r\n\r\n" % (len(JOB), JOB)),
    ],
    ids=["content-length", "chunked"],
)
def test_a_request_that_offers_http2_keeps_its_body(gateway, framing, body):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}
    headers = offer | framing | {"Content-Type": "application/json"}
    with gateway.begin("POST", "/v1/score", headers, body) as at_once:
        assert answer(at_once).json() == OUTCOME
    with gateway.begin("POST", "/v1/batches?wait=60", headers | JSON_LINES) as in_two_steps:
        gateway.get("/healthz")
        in_two_steps.sendall(body)
        assert answer(in_two_steps).json()["scored"] == 1


def test_relaxed_allows_other_sizes(gateway):
    job = {"dart_result": "2T"}
    assert "error" in gateway.post("/v1/score", json=job).json()
    assert gateway.post("/v1/score?relaxed=true", json=job).json()["result"] == 8
    assert gateway.outcomes(gateway.submit(json.dumps(job), relaxed=True)).json()["result"] == 8


@pytest.mark.parametrize("packed", [False, True], ids=["plain", "gzip"])
@pytest.mark.parametrize("media_type", FILES)
def test_content_type_chooses_the_input_format(gateway, media_type, packed):
    headers = {"Content-Type": media_type, "Content-Encoding": "gzip" if packed else "identity"}
    batch = gateway.submit(gzip.compress(FILES[media_type]) if packed else FILES[media_type], headers)
    assert gateway.outcomes(batch).json()["result"] == 37


@pytest.mark.parametrize(
    "file",
    [
        ("점수.csv", FILES["Text/CSV; charset=UTF-8"], "application/vnd.ms-excel"),
        ("jobs.jsonl.gz", gzip.compress(JOB), "application/gzip"),
        ("jobs.xlsx", FILES[WORKBOOK], "application/octet-stream"),
        ("jobs.parquet", FILES[PARQUET], "text/plain"),
        ("blob", FILES["text/markdown"], "text/markdown"),
    ],
    ids=lambda file: file[0],
)
def test_a_forms_file_gives_its_batch_a_format_and_a_name(gateway, file):
    response = gateway.post("/v1/batches?wait=60", files={"file": file})
    assert (response.status_code, response.json()["state"], response.json()["name"]) == (202, "done", file[0])
    assert gateway.outcomes(response.headers["Location"]).json()["result"] == 37


def test_column_keep_and_name_reach_the_batch(gateway):
    content, headers = "반,pupil,game\n3,a1,1S2D*3T\n", {"Content-Type": "text/csv"}
    assert "?column=" in problem(gateway.post("/v1/batches", content=content, headers=headers), 422)
    batch = gateway.submit(
        content, headers, column=["id=pupil", "dart_result=game"], keep=True, name="week 1"
    )
    kept = {"반": "3", "pupil": "a1", "game": "1S2D*3T"}
    assert gateway.outcomes(batch).json() == OUTCOME | {"row": 2, "input": kept}
    table = gateway.outcomes(batch, {"Accept": "text/csv"}).content.decode("utf-8-sig")
    assert table.startswith("반,pupil,game,outcome_row")
    assert gateway.get(batch).json()["name"] == "week 1"
    assert gateway.log.count(batch.rpartition("/")[2]) == 1


def test_charset_names_the_encoding(gateway):
    content = "id,dart_result\ncafé,1S2D*3T\n".encode("cp1252")
    batch = gateway.submit(content, {"Content-Type": 'text/csv; charset="windows-1252"'})
    assert gateway.outcomes(batch).json()["id"] == "café"


def test_sheet_chooses_among_sheets(gateway):
    content, headers = workbook(first="1S1S1S", second="2S2S2S"), {"Content-Type": WORKBOOK}
    assert "?sheet=" in problem(gateway.post("/v1/batches", content=content, headers=headers), 422)
    assert gateway.outcomes(gateway.submit(content, headers, sheet="second")).json()["result"] == 6


def test_accept_chooses_the_output_format(gateway, batch):
    def given(media_type):
        response = gateway.outcomes(batch, {"Accept": media_type})
        assert response.headers["Content-Type"].startswith(media_type)
        return response.content

    assert json.loads(given("application/json")) == parsed(given("application/x-ndjson"))
    assert parsed(given("application/jsonl"))[0] == OUTCOME
    for media_type, delimiter in [("text/csv", ","), ("text/tab-separated-values", "\t")]:
        rows = csv.DictReader(StringIO(given(media_type).decode("utf-8-sig")), delimiter=delimiter)
        assert [row["result"] for row in rows] == ["37", "", "3"]
    sheet = openpyxl.load_workbook(BytesIO(given(WORKBOOK))).active
    assert [cell.value for cell in sheet["D"]] == ["result", 37, None, 3]
    assert pq.read_table(BytesIO(given(PARQUET)))["result"].to_pylist() == [37, None, 3]


@pytest.mark.parametrize(
    ("accept", "media_type"),
    [
        ("", "application/x-ndjson"),
        ("text/html, */*;q=0.8", "application/x-ndjson"),
        ("application/json, text/plain, */*", "application/json"),
        ("application/json;q=0.5, text/csv", "text/csv"),
        ("text/*, text/csv;q=0", "text/tab-separated-values"),
    ],
)
def test_accept_is_weighed(gateway, batch, accept, media_type):
    assert gateway.outcomes(batch, {"Accept": accept}).headers["Content-Type"].startswith(media_type)


@pytest.mark.parametrize(
    ("parameters", "rows"),
    [
        ({"offset": 1}, [2, 3]),
        ({"offset": 9}, []),
        ({"problems": True}, [2, 3]),
        ({"problems": True, "offset": 1}, [3]),
        ({"limit": 0}, []),
        ({"limit": 9}, [1, 2, 3]),
        ({"offset": 1, "limit": 1}, [2]),
        ({"problems": True, "limit": 1, "follow": True}, [2]),
    ],
)
def test_offset_limit_and_problems_select_outcomes(gateway, batch, parameters, rows):
    assert [outcome["row"] for outcome in parsed(gateway.outcomes(batch, **parameters).content)] == rows


def test_a_long_file_streams_in_and_out_with_gzip_both_ways(gateway, tmp_path):
    answers = rules.write_jobs(tmp_path / "jobs.jsonl", 60_000, bad_share=0.01)
    packed = BytesIO(gzip.compress((tmp_path / "jobs.jsonl").read_bytes(), 1))
    batch = gateway.submit(iter(lambda: packed.read(9999), b""), JSON_LINES | {"Content-Encoding": "gzip"})
    response = gateway.outcomes(batch, {"Accept-Encoding": "gzip"})
    assert response.headers["Content-Encoding"] == "gzip"
    assert response.num_bytes_downloaded < len(response.content) / 2
    assert_right(response.content, answers)


def test_a_batch_is_the_same_through_every_interface(running, gateway, batch):
    status = gateway.get(batch, params={"wait": 60}).json()
    assert [status[name] for name in ("state", "scored", "rejected", "mismatched")] == ["done", 2, 1, 1]
    assert running.run("results", status["id"]).stdout == gateway.outcomes(batch).content
    with Client(running.url) as client, Gateway(running) as second:
        assert second.get(batch).json() == status
        assert second.outcomes(f"/v1/batches/{client.submit([json.loads(JOB)]).id}").json() == OUTCOME


def test_an_idempotency_key_is_the_command_lines_key(running, gateway):
    keyed = JSON_LINES | {"Idempotency-Key": "야간-42".encode()}
    batch = gateway.submit(JOB, keyed)
    assert gateway.submit(JOB, keyed) == batch
    assert batch.endswith(running.run("submit", "-", "--key", "야간-42", stdin=JOB).stdout.decode().strip())
    conflict = problem(gateway.post("/v1/batches", content=JOB * 2, headers=keyed), 409)
    assert "other content" in conflict
    assert batch.rpartition("/")[2] not in conflict  # it may be somebody else's
    assert gateway.outcomes(batch).json() == OUTCOME
    gateway.delete(batch)
    assert gateway.submit(JOB, keyed) != batch  # so the key does not tell the id


def test_cancel_spares_a_finished_batch_and_delete_frees_it(gateway):
    batch = gateway.submit()
    gateway.outcomes(batch)
    assert gateway.post(f"{batch}/cancel").json()["state"] == "done"
    assert gateway.delete(batch).status_code == 204
    problem(gateway.get(batch), 404)


def test_the_examples_in_the_openapi_document_work(gateway):
    document = gateway.get("/openapi.json").json()
    assert {"DartJob", "CraneJob", "Outcome", "BatchStatus"} < document["components"]["schemas"].keys()
    assert "HTTPValidationError" not in json.dumps(document)
    bodies = document["paths"]["/v1/batches"]["post"]["requestBody"]["content"]
    for media_type in bodies.keys() - {FORM, PARQUET, WORKBOOK, "application/x-ndjson", "application/jsonl"}:
        example = bodies[media_type]["example"]
        content = example if isinstance(example, str) else json.dumps(example)
        assert gateway.outcomes(gateway.submit(content, {"Content-Type": media_type})).json()["result"] == 37


def test_a_client_that_follows_the_documents_defaults_gets_json(gateway, batch):
    parameters = gateway.get("/openapi.json").json()["paths"]["/v1/batches/{id}/results"]["get"]["parameters"]
    headers = {found["name"]: found["schema"]["default"] for found in parameters if found["in"] == "header"}
    assert gateway.outcomes(batch, headers).json()[0] == OUTCOME


def test_metrics_count_workers_and_their_processes(gateway):
    lines = gateway.get("/metrics").text.splitlines()
    assert {"dartcrane_workers 1.0", "dartcrane_worker_processes 1.0"} < set(lines)
