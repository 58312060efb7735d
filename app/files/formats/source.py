"""From what was handed over to a plain file within the size limit, and from its bytes to text."""

import codecs
import gzip
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import chardet

from app.errors import TooLarge
from app.files.options import check_size
from app.files.parsing.report import ReadReport, question, shown, unreadable

BLOCK_BYTES = 2 << 20
LONGEST_ROW = 20 << 20  # above the API's largest body, so that whatever is stored can be imported again
WORKBOOK = "xl/workbook.xml"
FORECAST_FROM = 64 << 20

_SAMPLE_BYTES = 200_000
_WESTERN = "cp1252"
# chardet's confidence is low for any short text, right or wrong, so a guess also counts if it leads the others by far.
_SURE, _LEAST_SURE, _LEAD = 0.3, 0.02, 5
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
        self.encoding = encoding or _detect_encoding(path)

    def blocks(self) -> Iterator[str]:
        decoder, size, line = codecs.getincrementaldecoder(self.encoding)(), self._path.stat().st_size, 1
        with self._path.open("rb") as file:
            while (start := file.tell()) < size and (block := file.read(BLOCK_BYTES)):
                self._report.progress(start / size, "checking the file")
                try:
                    text = decoder.decode(block, final=file.tell() >= size)
                except UnicodeDecodeError as error:
                    line += error.object.count(b"\n", 0, error.start)
                    before = error.object[: error.start].rpartition(b"\n")[2]
                    text = _around_accent(error.object[error.start - len(before) :], self.encoding, len(before))
                    finding = f"line {line} is not {self.encoding} text: {text}."
                    advice = "If the file mixes encodings, save that line again. If not, which is it in?"
                    raise question(f"{finding} {advice}", "encoding", code="unreadable_file") from None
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


def _detect_encoding(path: Path) -> str:
    """Return chardet's answer for the lines that are not ASCII. Raises a question if that is a weak guess."""
    lines = list(_accented_lines(path))
    sample = b"".join(lines)
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        max_bytes=_SAMPLE_BYTES,
    )
    best, confidence = guesses[0]["encoding"], guesses[0]["confidence"]
    if not best:
        raise question(
            "the file is not text, Parquet or xlsx. If it is text, which encoding is it in?",
            "encoding",
            code="unreadable_file",
        )
    if confidence >= _SURE:
        return best
    in_utf8 = [line for line in lines if line.decode(errors="ignore").encode() == line]
    if len(in_utf8) == len(lines) or (in_utf8 and len(sample.decode(best, "replace")) == len(sample)):
        return "utf-8"  # the lines that are not are then reported, and the others are not garbled
    reading = sample.decode(best, "replace")
    rivals = [each for each in guesses if sample.decode(each["encoding"] or best, "replace") != reading]
    if reading == sample.decode(_WESTERN, "replace") or confidence >= max(
        _LEAST_SURE, *(_LEAD * each["confidence"] for each in rivals), 0
    ):
        return best
    line = next(line for line in lines if line.decode(best, "replace") != line.decode(_WESTERN, "replace"))
    at = next(
        at
        for at, byte in enumerate(line)
        if bytes([byte]).decode(best, "replace") != bytes([byte]).decode(_WESTERN, "replace")
    )
    readings: dict[str, str] = {}
    for name in (_WESTERN, best, *(each["encoding"] or best for each in rivals[:3])):
        readings.setdefault(_around_accent(line, name, at), codecs.lookup(name).name)
    text = f"the encoding is not certain. How should line {_number_of(line, path)} read?"
    raise question(text, "encoding", {name: reading for reading, name in readings.items()})


def _accented_lines(path: Path) -> Iterator[bytes]:
    """Yield the first lines that are not ASCII, which may come late."""
    size = 0
    with path.open("rb") as file:
        while size < _SAMPLE_BYTES and (block := file.read(BLOCK_BYTES) + file.readline(LONGEST_ROW)):
            for line in () if block.isascii() else block.splitlines(keepends=True):
                if size < _SAMPLE_BYTES and not line.isascii():
                    size += len(line)
                    yield line


def _number_of(line: bytes, path: Path) -> int:
    with path.open(encoding="latin-1") as file:
        return next(
            (number for number, each in enumerate(file, 1) if each.rstrip() == line.decode("latin-1").rstrip()), 1
        )


def _around_accent(line: bytes, encoding: str, at: int) -> str:
    """Quote the part of a line around that byte."""
    return shown(line[max(0, at - 20) : at + 60].partition(b"\n")[0].decode(encoding, "replace").strip())
