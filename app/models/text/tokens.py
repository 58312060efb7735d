"""The tokeniser: text in any language as words. `conv_mf` and the catalogue's terms both start from it."""

import unicodedata

import regex

UNSPACED_MARK = "\x01"

# Korean has spaces, but glues its particles to its words.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー\p{Line_Break=Complex_Context}"
_UNSPACED_RUN = regex.compile(rf"[{_UNSPACED}]+")
_PUNCTUATION = regex.compile(r"[^\w \x00]+")
_CHARACTER = regex.compile(r".\p{M}*")


def normalise(text: str) -> str:
    """Return the text's case-folded words, with spaces between them. NULs stay, so texts can be joined by them.

    A run of a script that is written without spaces is one word, and begins with `UNSPACED_MARK`.
    """
    words: str = _PUNCTUATION.sub(" ", unicodedata.normalize("NFKC", text).casefold())
    return words if words.isascii() else _UNSPACED_RUN.sub(rf" {UNSPACED_MARK}\g<0> ", words)


def tokenise(text: str) -> list[str]:
    """Return the text's words. In a script without spaces, each character counts as one."""
    tokens: list[str] = []
    for word in normalise(text).split():
        tokens += _CHARACTER.findall(word[1:]) if word[0] == UNSPACED_MARK else [word]
    return tokens
