"""A chunk of Arrow is one record batch, as an IPC stream."""

import pyarrow as pa
from msgspec.structs import replace

from dartcrane.chunk import Chunk, Head
from dartcrane.formats.arrow.buffers import is_ascii, is_text
from dartcrane.formats.fields import unread
from dartcrane.formats.rows import NOT_TEXT, Rows

_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


class _Pieces(list[bytes]):
    """A file that keeps what Arrow writes uncopied. `BytesIO` would copy it again each time that it grew."""

    closed = False
    write = list.append


def arrow_chunk(head: Head, batch: pa.RecordBatch) -> Chunk:
    sink = _Pieces()
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write_batch(batch)
    return Chunk(replace(head, lines=len(batch)), b"".join(sink))


def arrow_halves(chunk: Chunk) -> tuple[Chunk, Chunk] | None:
    head, batch = chunk.head, _batch(chunk)
    middle = len(batch) // 2
    if not middle:
        return None
    second = replace(head, first_row=head.first_row + middle)
    return arrow_chunk(head, batch[:middle]), arrow_chunk(second, batch[middle:])


def read_arrow(chunk: Chunk) -> Rows:
    head, layout, batch = chunk.head, chunk.head.layout, _batch(chunk)
    rows = Rows(range(head.first_row, head.first_row + len(batch)), {})
    arrays = batch.columns
    for place, array in enumerate(arrays):
        is_read = place in layout.columns.values()
        if is_text(array.type) or (is_read and pa.types.is_large_binary(array.type)):
            arrays[place], undecoded = _as_text(array)
            if is_read:
                rows.problems.update(dict.fromkeys(undecoded, NOT_TEXT))
    rows.columns = {field: arrays[place] for field, place in layout.columns.items()}
    rows.unread = unread(layout.names, layout.columns.values())
    if head.keep:
        rows.kept = pa.Table.from_arrays(arrays, names=batch.schema.names)
    return rows


def _batch(chunk: Chunk) -> pa.RecordBatch:
    return pa.ipc.open_stream(chunk.data, options=_ONE_THREAD).read_next_batch()


def _as_text(array: pa.Array) -> tuple[pa.Array, list[int]]:
    """The column as valid UTF-8, and the places of the values that were not. Parquet does not check it."""
    texts = array if is_text(array.type) else array.view(pa.large_string())
    try:
        if not is_ascii(texts):
            texts.validate(full=True)
    except pa.ArrowInvalid:
        given = texts.cast(pa.large_binary()).to_pylist()
        mended = [value and value.decode(errors="replace").encode() for value in given]
        undecoded = [place for place, value in enumerate(given) if value != mended[place]]
        return pa.array(mended, texts.type), undecoded
    return texts, []
