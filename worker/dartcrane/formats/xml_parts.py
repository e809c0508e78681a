"""Streams the XML parts of a workbook."""

import re
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from dartcrane.chunk import MAX_ROW_BYTES
from dartcrane.errors import InputTooLargeError

ROW_TOO_LARGE = f"it has a row over {MAX_ROW_BYTES >> 20} MiB, the limit for a row"
_BLOCK_BYTES = 1 << 16


def children(part: IO[bytes], parent: str, child: str) -> Iterator[Element]:
    """The `child` elements of the first `parent`.

    Each few get a parser of their own. So nothing piles up, however the part is built, and its
    prolog, where entities would be declared, is never parsed.
    """
    opening, pending = re.compile(rf"<(\w*:|){parent}(?:\s[^<>]*)?(?<!/)>".encode()), b""
    while not (found := opening.search(pending)):
        if not (block := part.read(_BLOCK_BYTES)):
            return
        pending = pending[-4096:] + block
    pending, prefix = pending[found.end() :], found[1]
    while (end := pending.find(b"</%s%s>" % (prefix, parent.encode()))) < 0:
        if (last := pending.rfind(b"<" + prefix + child.encode())) > 0:
            yield from _parsed(pending[:last], prefix, child)
            pending = pending[last:]
        if len(pending) > MAX_ROW_BYTES:
            raise InputTooLargeError(ROW_TOO_LARGE)
        if not (block := part.read(_BLOCK_BYTES)):
            raise EOFError(f"{parent} is cut short")
        pending += block
    yield from _parsed(pending[:end], prefix, child)


def _parsed(elements: bytes, prefix: bytes, tag: str) -> list[Element]:
    if prefix:
        elements = elements.replace(b"<" + prefix, b"<").replace(b"</" + prefix, b"</")
    parser, tree = expat.ParserCreate(), TreeBuilder()  # ElementTree's parser wants namespaces declared
    parser.StartElementHandler, parser.EndElementHandler = tree.start, tree.end
    parser.CharacterDataHandler = tree.data
    parser.Parse(b"<_>%s</_>" % elements, True)
    return tree.close().findall(tag)
