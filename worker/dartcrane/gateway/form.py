"""The file in a form upload, read as it arrives."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from dartcrane.errors import InputError

_READ_BYTES = 1 << 18
_ONE_PART = "a form has one part, named file; options go in the query"


class FormFile:
    """It ends only when the whole form has, so a form that is cut short cannot pass for a shorter file."""

    def __init__(self, body: IO[bytes], content_type: str) -> None:
        """Reads as far as the file's `name` and `content_type`."""
        self.name = self.content_type = ""
        self._body = body
        self._headers: dict[bytes, bytes] = {}
        self._field = self._value = b""
        self._data = bytearray()
        self._has_begun = self._has_ended = False
        boundary = parse_options_header(content_type)[1].get(b"boundary")
        if not boundary:
            raise InputError("the form's Content-Type has no boundary")
        with _our_errors():
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": self._on_header_field,
                    "on_header_value": self._on_header_value,
                    "on_header_end": self._on_header_end,
                    "on_headers_finished": self._on_headers_finished,
                    "on_part_data": self._on_part_data,
                    "on_end": self._on_end,
                },
            )
        while not self._has_begun:
            self._parse_more()

    def read(self, size: int) -> bytes:
        while not self._data and not self._has_ended:
            self._parse_more()
        data = bytes(self._data[:size])
        del self._data[:size]
        return data

    def _parse_more(self) -> None:
        data = self._body.read(_READ_BYTES)
        if not data:
            raise InputError("the form is cut short")
        with _our_errors():
            self._parser.write(data)

    def _on_header_field(self, data: bytes, start: int, end: int) -> None:
        self._field += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def _on_header_end(self) -> None:
        self._headers[self._field.lower()] = self._value
        self._field = self._value = b""

    def _on_headers_finished(self) -> None:
        _, disposition = parse_options_header(self._headers.get(b"content-disposition"))
        if self._has_begun or disposition.get(b"name") != b"file":
            raise InputError(_ONE_PART)
        self.name = disposition.get(b"filename", b"").decode(errors="replace").rpartition("/")[2]
        self.content_type = self._headers.get(b"content-type", b"").decode("latin-1")
        self._has_begun = True

    def _on_part_data(self, data: bytes, start: int, end: int) -> None:
        self._data += data[start:end]

    def _on_end(self) -> None:
        if not self._has_begun:
            raise InputError(_ONE_PART)
        self._has_ended = True


@contextmanager
def _our_errors() -> Iterator[None]:
    try:
        yield
    except FormParserError as error:
        raise InputError(f"the form cannot be read: {error}") from None
