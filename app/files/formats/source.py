"""From what was handed over to a plain file within the size limit, and from its bytes to text."""

import codecs
import gzip
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from app.errors import TooLarge
from app.files.formats.encoding import detect_encoding, not_in_encoding
from app.files.options import check_size
from app.files.parsing.report import ReadReport, unreadable

BLOCK_BYTES = 2 << 20
LONGEST_ROW = 20 << 20  # above the API's largest body, so that whatever is stored can be imported again
WORKBOOK = "xl/workbook.xml"
FORECAST_FROM = 64 << 20

_DAMAGE = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def unpack(path: Path, limit: int, scratch: Path, report: ReadReport) -> Path:
    """Return a plain file that can be read many times, since one line may settle what an earlier one means."""
    if str(path) == "-":
        path = _copy(sys.stdin.buffer, scratch / "received", limit)
    elif not path.is_file():
        with path.open("rb") as pipe:
            path = _copy(pipe, scratch / "received", limit)
    check_size(path.stat().st_size, limit)
    try:
        if first_bytes(path).startswith(b"\x1f\x8b"):
            path = _gunzip(path, limit, scratch)
            report.note("Unpacked from gzip.")
        if first_bytes(path) == b"PK\x03\x04":
            path = _unzip(path, limit, scratch, report)
    except _DAMAGE as error:
        raise unreadable(f"the file cannot be unpacked: {error}") from None
    return path


def _gunzip(path: Path, limit: int, scratch: Path) -> Path:
    """Unpack a gzip file, within the size limit.

    gzip keeps its size only modulo 4 GiB, so the size is forecast from the part that has been unpacked.
    """
    size, plain = path.stat().st_size, scratch / "gunzipped"
    with path.open("rb") as raw, gzip.open(raw) as packed, plain.open("wb") as file:
        while block := packed.read(BLOCK_BYTES):
            check_size(done := file.tell() + len(block), limit)
            if done >= FORECAST_FROM and (forecast := done * size // raw.tell()) > limit:
                raise TooLarge(
                    f"going by its start, the file unpacks to about {forecast:,} bytes, over the limit of {limit:,}"
                    " that NEXTPICK_MAX_IMPORT_BYTES sets; if it is in fact smaller, import it unpacked"
                )
            file.write(block)
    return plain


def _unzip(path: Path, limit: int, scratch: Path, report: ReadReport) -> Path:
    with zipfile.ZipFile(path) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), limit)
        if WORKBOOK in archive.namelist():
            return path
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise unreadable(f"the zip archive holds {len(names)} files: unpack it and import one")
        report.note("Unpacked from zip.")
        with archive.open(names[0]) as packed:
            return _copy(packed, scratch / "unzipped", limit)


def _copy(stream: IO[bytes], path: Path, limit: int) -> Path:
    with path.open("wb") as file:
        while block := stream.read(BLOCK_BYTES):
            check_size(file.tell() + len(block), limit)
            file.write(block)
    return path


class Text:
    def __init__(self, path: Path, encoding: str | None, report: ReadReport) -> None:
        self._path, self._report = path, report
        self.encoding = encoding or detect_encoding(path, LONGEST_ROW)

    def blocks(self) -> Iterator[str]:
        decoder, size, line = codecs.getincrementaldecoder(self.encoding)(), self._path.stat().st_size, 1
        with self._path.open("rb") as file:
            while (start := file.tell()) < size and (block := file.read(BLOCK_BYTES)):
                self._report.progress(start / size, "checking the file")
                try:
                    text = decoder.decode(block, final=file.tell() >= size)
                except UnicodeDecodeError as error:
                    line += error.object.count(b"\n", 0, error.start)
                    raise not_in_encoding(error, line, self.encoding) from None
                line += text.count("\n")
                yield text if start else text.removeprefix("\ufeff")

    def whole_lines(self) -> Iterator[str]:
        """Yield blocks that each stop at a line end, the last one included."""
        rest = ""
        for block in self.blocks():
            rest += block
            if end := max(rest.rfind("\n"), rest.rfind("\r", 0, -1)) + 1:  # a final CR may be half of a CRLF
                yield rest[:end]
                rest = rest[end:]
            if len(rest) > LONGEST_ROW:
                raise unreadable(f"a line is longer than {LONGEST_ROW >> 20} MiB")
        if rest:
            yield f"{rest}\n"
