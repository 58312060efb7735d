"""Workbook cells whose number format pads them with zeros, so that 114508 is shown as 0114508.

The parser gives such a cell's number and not its format, so they are turned into text before it reads them.
"""

import re
import zipfile
from io import BytesIO
from xml.etree import ElementTree

_STYLES = "xl/styles.xml"
_PADDING = re.compile(r"([A-Za-z]+-?)?0[0 -]*0")
_NUMBER_CELL = re.compile(rb'<c ([^<>]*?)\bs="([0-9]+)"([^<>]*)><v>([0-9]{1,18})(?:\.0)?</v>')


def with_padding_as_text(workbook: bytes) -> bytes:
    """Return the workbook with each zero-padded number as the text that it shows."""
    if not workbook.startswith(b"PK"):
        return workbook
    with zipfile.ZipFile(BytesIO(workbook)) as archive:
        if _STYLES not in archive.namelist() or not (formats := _padded_styles(archive.read(_STYLES))):
            return workbook

        def as_text(cell: re.Match[bytes]) -> bytes:
            others = (cell[1] + cell[3]).replace(b't="n"', b"")
            if not (form := formats.get(int(cell[2]))) or b't="' in others:
                return cell[0]
            return b'<c %s t="str"><v>%s</v>' % (others, _padded(cell[4].decode(), form).encode())

        with zipfile.ZipFile(copy := BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as changed:
            for name in archive.namelist():
                is_sheet = name.startswith("xl/worksheets/")
                changed.writestr(
                    name, _NUMBER_CELL.sub(as_text, archive.read(name)) if is_sheet else archive.read(name)
                )
    return copy.getvalue()


def _padded_styles(styles: bytes) -> dict[int, str]:
    """Return the format of each style that pads, such as `00000-000` or `A-000`, by the style's number."""
    root = ElementTree.fromstring(styles)
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in root.iterfind("{*}numFmts/{*}numFmt")}
    forms = (re.sub(r'[\\"]', "", codes.get(each.get("numFmtId"), "")) for each in root.iterfind("{*}cellXfs/{*}xf"))
    return {style: form for style, form in enumerate(forms) if _PADDING.fullmatch(form)}


def _padded(digits: str, form: str) -> str:
    places = form.count("0")
    digits = digits.zfill(places)
    first = len(digits) - places + 1  # the first place takes all the digits that are too many
    return form.replace("0", "{}").format(digits[:first], *digits[first:])
