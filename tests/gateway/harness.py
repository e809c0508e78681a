"""A real `dartcrane serve` on a stack, and ways to talk to it that httpx does not offer."""

import re
import socket
from http.client import HTTPResponse

import httpx

from dartcrane import Client
from tests.stack import eventually

JSON_LINES = {"Content-Type": "application/x-ndjson"}
JOB = b'{"id": "a1", "dart_result": "1S2D*3T"}\n'
OUTCOME = {"row": 1, "id": "a1", "kind": "dart", "result": 37}


class Gateway(httpx.Client):
    """Starts a gateway on a free port, and is a client of it."""

    def __init__(self, stack, *, hasty=False, **settings):
        if hasty:
            self.process = stack.fork("tests.gateway.hasty", **settings)
        else:
            self.process = stack.fork("dartcrane.cli", "serve", "--port", 0, **settings)
        self.url = eventually(lambda: re.search(r"listening on (http://[\d.:]+)", self.log), 60)[1]
        super().__init__(base_url=self.url, timeout=60, trust_env=False)
        del self.headers["Accept-Encoding"]

    @property
    def log(self):
        return self.process.log.read_text()

    def submit(self, content=JOB, headers=JSON_LINES, **parameters):
        """The path of the new batch."""
        response = self.post("/v1/batches", content=content, headers=headers, params=parameters)
        assert response.status_code == 202, response.text
        return response.headers["Location"]

    def outcomes(self, batch, headers=None, **parameters):
        response = self.get(f"{batch}/results", headers=headers, params={"wait": 60, **parameters})
        assert (response.status_code, response.headers["Batch-State"]) == (200, "done")
        return response

    def begin(self, method, path, headers=None, body=b""):
        """A connection on which a request, or the start of one, has been sent."""
        lines = [f"{name}: {value}\r\n" for name, value in {"Host": "localhost", **(headers or {})}.items()]
        connection = self.connect()
        connection.sendall(f"{method} {path} HTTP/1.1\r\n{''.join(lines)}\r\n".encode() + body)
        return connection

    def connect(self):
        connection = socket.socket()
        connection.settimeout(60)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)  # so that a download stalls
        connection.connect((self.base_url.host, self.base_url.port))
        return connection

    def begin_upload(self, content, sent, headers=None):
        headers = JSON_LINES | {"Content-Length": len(content)} | (headers or {})
        return self.begin("POST", "/v1/batches", headers, content[:sent])


def receiving(stack):
    """The path of the batch that is being uploaded, once it has some jobs."""
    with Client(stack.url) as client:
        [batch] = eventually(
            lambda: [b for b in client.status().batches if b.state == "receiving" and b.total]
        )
    return f"/v1/batches/{batch.id}"


def head_of_answer(connection):
    """The response on a connection from `begin`, with its body still unread."""
    response = HTTPResponse(connection)
    response.begin()
    return response


def answer(connection):
    response = head_of_answer(connection)
    return httpx.Response(response.status, headers=response.getheaders(), content=response.read())


def problem(response, status):
    """Check that the response is a problem document with this status, and return its detail."""
    assert (response.status_code, response.headers["Content-Type"]) == (status, "application/problem+json")
    document = response.json()
    assert document.keys() == {"type", "title", "status", "detail"}
    assert document["status"] == status
    assert ("Retry-After" in response.headers) == (status == 503)
    return document["detail"]
