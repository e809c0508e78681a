"""Requests that are wrong, too large or not allowed, and gateways that must not start."""

import gzip
import subprocess
import sys

import pytest

from dartcrane import Client
from tests.gateway.harness import JOB, JSON_LINES, Gateway, answer, problem
from tests.stack import dartcrane, free_port

NOBODY = "/v1/batches/" + "0" * 32
TOKEN = "a-token-for-tests"
LIMIT = 100_000
PACKED = {"Content-Encoding": "gzip"}
FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n%b\r\n' % JOB


@pytest.fixture(scope="module")
def secured(running):
    """With the newline that a token has when it comes from a file."""
    with Gateway(running, token=f"{TOKEN}\n", max_upload_bytes=LIMIT) as gateway:
        gateway.headers["Authorization"] = f"Bearer {TOKEN}"
        yield gateway
        assert TOKEN not in gateway.log
        assert "Traceback" not in gateway.log


@pytest.mark.parametrize(
    ("method", "path", "status", "word"),
    [
        ("GET", NOBODY, 404, "unknown"),
        ("GET", f"{NOBODY}?wait=60", 404, "unknown"),
        ("GET", f"{NOBODY}/results", 404, "unknown"),
        ("POST", f"{NOBODY}/cancel", 404, "unknown"),
        ("DELETE", NOBODY, 404, "unknown"),
        ("GET", "/v1/batches/no-id", 404, "no-id"),
        ("GET", "/docs", 404, "Not Found"),
        ("GET", "/v1/score", 405, "use POST"),
        ("PUT", NOBODY, 405, "use GET, DELETE"),
        ("PUT", "/openapi.json", 405, "use GET"),
        ("GET", f"{NOBODY}?wait=61", 422, "60"),
        ("GET", f"{NOBODY}?wait=nan", 422, "wait"),
        ("GET", f"{NOBODY}/results?offset=-1", 422, "offset"),
        ("GET", f"{NOBODY}/results?limit=-1", 422, "limit"),
        ("GET", f"{NOBODY}/results?follow=true", 404, "unknown"),
        ("POST", "/v1/score?relaxed=perhaps", 422, "relaxed"),
        ("POST", "/v1/batches?column=id", 422, "not FIELD=NAME"),
        ("POST", "/v1/batches?column=id=a&column=id=b", 422, "two columns"),
    ],
)
def test_a_wrong_address_or_parameter_is_a_problem(gateway, method, path, status, word):
    assert word in problem(gateway.request(method, path), status)


def test_every_route_refuses_a_parameter_that_it_does_not_know(gateway):
    paths = gateway.get("/openapi.json").json()["paths"] | {"/openapi.json": ["get"]}
    for path, methods in paths.items():
        for method in methods:
            response = gateway.request(method, path.format(id="0" * 32), params={"problem": "true"})
            assert "'problem'" in problem(response, 422)


@pytest.mark.parametrize(
    ("content", "headers", "status", "word"),
    [
        (JOB, {}, 415, "missing"),
        (JOB, JSON_LINES | {"Content-Encoding": "br"}, 415, "gzip"),
        (JOB, JSON_LINES | {"Idempotency-Key": ""}, 422, "idempotency-key"),
        (b"", JSON_LINES, 422, "no jobs"),
        (b"a,b\n1,2\n", {"Content-Type": "text/csv"}, 422, "header"),
        (JOB, {"Content-Type": "text/csv; charset=klingon"}, 422, "klingon"),
        (b"[" + JOB, {"Content-Type": "application/json"}, 422, "closing ]"),
        (JOB, JSON_LINES | PACKED, 422, "gzip"),
        (JOB, {"Content-Type": "multipart/form-data"}, 422, "boundary"),
        (JOB, FORM, 422, "form"),
        (b"--b--", FORM, 422, "form"),
        (PART, FORM, 422, "cut short"),
        (PART * 2 + b"--b--", FORM, 422, "one part"),
        (PART.replace(b'"file"', b'"jobs"') + b"--b--", FORM, 422, "named file"),
        (gzip.compress(JOB * 99_999, mtime=0)[:-20], JSON_LINES | PACKED, 422, "cut short"),
    ],
    ids=lambda value: "body" if isinstance(value, bytes) else None,
)
def test_a_file_that_cannot_be_read_leaves_no_batch(running, gateway, content, headers, status, word):
    with Client(running.url) as client:
        before = {batch.id for batch in client.status().batches}
        assert word in problem(gateway.post("/v1/batches", content=content, headers=headers), status)
        assert {batch.id for batch in client.status().batches} <= before


@pytest.mark.parametrize(("path", "media_type"), [("score", "application/json"), ("batches", "text/csv")])
def test_curls_default_content_type_gets_the_remedy(gateway, path, media_type):
    detail = problem(gateway.post(f"/v1/{path}", data={"a": "b"}), 415)
    assert f"-H 'Content-Type: {media_type}' --data-binary" in detail


def test_outcomes_that_no_acceptable_format_holds_are_refused(gateway):
    batch = gateway.submit(b"1S1S1S\n" * (1 << 20), {"Content-Type": "text/plain"})
    assert "text/csv" in problem(gateway.get(f"{batch}/results", headers={"Accept": "text/html"}), 406)
    workbook = {"Accept": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}
    assert "1,048,576" in problem(gateway.get(f"{batch}/results?wait=60", headers=workbook), 406)
    assert gateway.outcomes(batch, workbook, offset=(1 << 20) - 5).content.startswith(b"PK")


def test_a_body_past_the_limit_is_refused_however_it_comes(secured):
    large = JOB * (LIMIT // len(JOB) + 1)
    with secured.begin_upload(large, 0, {"Authorization": f"Bearer {TOKEN}"}) as unsent:
        assert "100,000" in problem(answer(unsent), 413)
    for content, headers in [(iter([large]), {}), (gzip.compress(large), PACKED), (gzip.compress(large), {})]:
        problem(secured.post("/v1/batches", content=content, headers=JSON_LINES | headers), 413)
    keyed = JSON_LINES | {"Idempotency-Key": "too-large-at-first"}
    problem(secured.post("/v1/batches", content=iter([large]), headers=keyed), 413)
    secured.submit(large[:LIMIT], keyed)


@pytest.mark.parametrize(("pack", "headers"), [(bytes, {}), (gzip.compress, PACKED)])
def test_a_single_job_has_a_limit_too(gateway, pack, headers):
    headers = {"Content-Type": "application/json"} | headers
    problem(gateway.post("/v1/score", content=pack(JOB + b" " * (4 << 20)), headers=headers), 413)


@pytest.mark.parametrize(
    ("content", "charset", "status", "word"),
    [
        (b"[" + JOB, "utf-8", 422, "array"),
        (b"[" * 100_000, "utf-8", 422, "array"),
        (b"[" + b"{}," * 10_000 + b"{}]", "utf-8", 413, "submit a batch"),
        (JOB, "klingon", 422, "klingon"),
        (b'{"id": "\xff"}', "ascii", 422, "charset"),
    ],
    ids=["unclosed", "deep", "long", "unknown charset", "wrong charset"],
)
def test_single_jobs_that_cannot_be_read_are_refused(gateway, content, charset, status, word):
    headers = {"Content-Type": f"application/json; charset={charset}"}
    assert word in problem(gateway.post("/v1/score", content=content, headers=headers), status)


@pytest.mark.parametrize(
    "authorization", ["", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", b"Bearer \xff"]
)
def test_every_route_but_two_needs_the_token(secured, authorization):
    headers = {"Authorization": authorization}
    paths = secured.get("/openapi.json", headers=headers).json()["paths"]
    assert secured.get("/healthz", headers=headers).json() == {"status": "ok"}
    closed = [(method, path) for path in paths.keys() - {"/healthz"} for method in paths[path]]
    assert len(closed) == 7
    for method, path in closed:
        response = secured.request(method, path.format(id="0" * 32), headers=headers)
        problem(response, 401)
        assert response.headers["WWW-Authenticate"] == "Bearer"
        assert paths[path][method]["security"]


def test_with_the_token_any_host_name_will_do(secured):
    assert secured.get("/metrics", headers={"Host": "scores.example"}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "page.example"},
        {"Host": "127.0.0.1.page.example"},
        {"Host": "localhost.page.example:80"},
        {"Origin": "https://page.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_without_a_token_a_web_page_cannot_drive_it(gateway, headers):
    response = gateway.post("/v1/batches", content="1S1S1S", headers={"Content-Type": "text/plain"} | headers)
    assert "DARTCRANE_TOKEN" in problem(response, 403)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:81", "127.0.0.1:81", "[::1]:81"])
def test_without_a_token_local_names_will_do(gateway, host):
    assert gateway.get("/metrics", headers={"Host": host, "Sec-Fetch-Site": "none"}).status_code == 200


@pytest.mark.parametrize("token", ["", " "])
def test_it_does_not_listen_beyond_loopback_without_a_token(running, token):
    done = running.run("serve", "--host", "0.0.0.0", "--port", free_port(), token=token)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "set DARTCRANE_TOKEN" in done.stderr


def test_a_port_in_use_is_one_line(running, gateway):
    done = dartcrane("serve", "--port", gateway.base_url.port, redis_url=running.url)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "in use" in done.stderr


def test_without_the_extra_help_works_and_serve_gives_the_remedy():
    program = (
        "import sys; sys.modules.update(fastapi=None, uvicorn=None); import dartcrane.cli as c; c.main()"
    )
    command = [sys.executable, "-c", program, "serve", "--port", "0"]
    assert subprocess.run([*command, "--help"], capture_output=True).returncode == 0
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "pip install 'dartcrane[http]'" in done.stderr
