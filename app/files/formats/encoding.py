"""A text file's encoding: chardet's answer, or a question where that is a weak guess."""

import codecs
from collections.abc import Iterator
from pathlib import Path

import chardet

from app.errors import InvalidInput
from app.files.parsing.report import question, shown

_BLOCK_BYTES, _SAMPLE_BYTES = 2 << 20, 200_000
_WESTERN = "cp1252"
_OLDER_WESTERN = "mac-roman", "cp850"  # offered in a question, since chardet is not asked to guess them
# chardet's confidence is low for any short text, right or wrong, so a guess also counts if it leads the others by far.
_SURE, _LEAST_SURE, _LEAD = 0.3, 0.02, 5


def detect_encoding(path: Path, longest_line: int) -> str:
    """Detect the encoding from the lines that are not ASCII. A weak guess stands only if it reads as Western text."""
    lines = list(_accented_lines(path, longest_line))
    sample = b"".join(lines)
    found = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        max_bytes=_SAMPLE_BYTES,
    )
    if not (best := found[0]["encoding"]):
        text = "the file is not text, Parquet or xlsx. If it is text, which encoding is it in?"
        raise question(text, "encoding", code="unreadable_file")
    guesses = {each["encoding"]: each["confidence"] for each in reversed(found) if each["encoding"]}
    if guesses[best] >= _SURE:
        return best
    reading = _read(sample, best)
    in_utf8 = [line.decode(errors="ignore").encode() == line for line in lines]
    if all(in_utf8) or (any(in_utf8) and len(reading) == len(sample)):
        return "utf-8"  # any line that is not will be reported, and does not garble the others
    if reading == _read(sample, _WESTERN):
        return best
    rivals = sorted((name for name in guesses if _read(sample, name) != reading), key=lambda name: -guesses[name])
    if guesses[best] >= max([_LEAST_SURE, *(_LEAD * guesses[name] for name in rivals)]):
        return best
    line = next((line for line in lines if _read(line, best) != _read(line, _WESTERN)), lines[0])
    raise _which_reading(line, _line_number(line, path), [_WESTERN, best, *rivals[:2], *_OLDER_WESTERN])


def not_in_encoding(error: UnicodeDecodeError, line: int, encoding: str) -> InvalidInput:
    """Return the refusal of a line that cannot be decoded."""
    start = error.object.rfind(b"\n", 0, error.start) + 1
    quoted = _quoted(error.object[start:], error.start - start, encoding)
    advice = "If the file mixes encodings, save that line again. If not, which is it in?"
    return question(f"line {line} is not {encoding} text: {quoted}. {advice}", "encoding", code="unreadable_file")


def _which_reading(line: bytes, number: int, encodings: list[str]) -> InvalidInput:
    """Return the question that shows the line in each encoding, around the first byte on which they differ."""
    differs = (len({_read(line[at : at + 1], name) for name in encodings[:2]}) > 1 for at in range(len(line)))
    first = next((at for at, found in enumerate(differs) if found), 0)
    readings: dict[str, str] = {}
    for name in encodings:
        readings.setdefault(_quoted(line, first, name), codecs.lookup(name).name)
    text = f"the encoding is not certain. How should line {number} read?"
    return question(text, "encoding", {name: reading for reading, name in readings.items()})


def _accented_lines(path: Path, longest_line: int) -> Iterator[bytes]:
    """Yield the first lines that are not ASCII, which may come late."""
    size = 0
    with path.open("rb") as file:
        while size < _SAMPLE_BYTES and (block := file.read(_BLOCK_BYTES) + file.readline(longest_line)):
            for line in () if block.isascii() else block.splitlines(keepends=True):
                if size < _SAMPLE_BYTES and not line.isascii():
                    size += len(line)
                    yield line


def _line_number(line: bytes, path: Path) -> int:
    wanted = line.decode("latin-1")
    with path.open(encoding="latin-1", newline="") as file:
        return next((number for number, each in enumerate(file, 1) if each == wanted), 1)


def _read(text: bytes, encoding: str) -> str:
    return text.decode(encoding, "replace")


def _quoted(line: bytes, at: int, encoding: str) -> str:
    """Quote the part of a line around that byte."""
    return shown(_read(line[max(0, at - 20) : at + 60].partition(b"\n")[0], encoding).strip())
