"""Writes rows as an `.xlsx` workbook of one sheet. It has no way to write a formula."""

import re
from collections.abc import Iterable, Iterator, Sequence
from tempfile import TemporaryFile
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

from dartcrane.errors import OutputError
from dartcrane.formats.names import SHEET_ROWS

_CELL_UNITS = 32_767  # of UTF-16; the most that Excel opens
_LARGEST_EXACT = 10**15  # Excel rounds longer numbers
_TO_ESCAPE = re.compile("[\0-\x1f&<>\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINK_TYPES = f"{_SCHEMAS}/officeDocument/2006/relationships"
_LINK = (
    f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="rId1" Type="{_LINK_TYPES}/%s" Target="%s"/></Relationships>'
)
_MEDIA = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_FIXED_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_MEDIA}.sheet.main+xml"/>'
    f'<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_MEDIA}.worksheet+xml"/></Types>',
    "_rels/.rels": _LINK % ("officeDocument", "xl/workbook.xml"),
    "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINK_TYPES}">'
    '<sheets><sheet name="outcomes" sheetId="1" r:id="rId1"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": _LINK % ("worksheet", "worksheets/sheet1.xml"),
}


def workbook_of(blocks: Iterable[Sequence[Sequence[object]]]) -> Iterator[bytes]:
    """Nothing is given until every row is known to fit."""
    with TemporaryFile() as file:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for name, text in _FIXED_PARTS.items():
                archive.writestr(name, text)
            with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
                sheet.writelines(_sheet(blocks))
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")


def _sheet(blocks: Iterable[Sequence[Sequence[object]]]) -> Iterator[bytes]:
    yield f"<worksheet {_MAIN}><sheetData>".encode()
    count = size = 0
    for rows in blocks:
        xml = "".join(map(_row, range(count + 1, SHEET_ROWS + 1), rows)).encode()
        count, size = count + len(rows), size + len(xml)
        if count > SHEET_ROWS or size > ZIP64_LIMIT // 2:
            raise OutputError(
                f"a sheet holds {SHEET_ROWS - 1:,} outcomes or 1 GiB, and there is more; write CSV instead"
            )
        yield xml
    yield b"</sheetData></worksheet>"


def _row(number: int, values: Sequence[object]) -> str:
    xml = f'<row r="{number}">'
    for column, value in zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", values, strict=False):
        if value is None:
            continue
        if type(value) is int and -_LARGEST_EXACT < value < _LARGEST_EXACT:
            xml += f'<c r="{column}{number}"><v>{value}</v></c>'
        elif type(value) is bool:
            xml += f'<c r="{column}{number}" t="b"><v>{value:d}</v></c>'
        else:
            text = str(value)
            if len(text) > _CELL_UNITS // 2 and len(text.encode("utf-16-le")) > 2 * _CELL_UNITS:
                raise OutputError(f"cell {column}{number} would be too long for a sheet; write CSV instead")
            text = text if text.isalnum() else _TO_ESCAPE.sub(_escaped, text)
            xml += f'<c r="{column}{number}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
    return xml + "</row>"


def _escaped(found: re.Match[str]) -> str:
    # XML has no way to write the other control characters, so workbooks have one of their own.
    return f"&#{ord(found[0])};" if found[0] in "&<>\t\n\r" else f"_x{ord(found[0]):04X}_"
