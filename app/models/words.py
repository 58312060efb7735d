"""Texts as sequences of word numbers."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import regex

from app.data.arrays import Numbers

# Scripts written without spaces give one token a character, and the network's windows join them into words.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}"
_TOKEN = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|[^\W{_UNSPACED}]+")


def tokenise(text: str) -> list[str]:
    return list(_TOKEN.findall(unicodedata.normalize("NFKC", text).casefold()))


def encode(texts: Sequence[str], vocabulary: int, words: int) -> list[Numbers]:
    """Each text's first `words` known words, numbered from 1.

    The known words are the `vocabulary` with the highest tf-idf, of those that are in at most half of the texts.
    """
    uses: Counter[str] = Counter()
    holders: Counter[str] = Counter()
    for tokens in map(tokenise, texts):
        uses.update(tokens)
        holders.update(set(tokens))
    count = sum(map(bool, texts))
    telling = [word for word in uses if 2 * holders[word] <= count + 1]
    telling.sort(key=lambda word: -uses[word] * math.log((count + 1) / holders[word]))
    numbers = {word: number for number, word in enumerate(telling[:vocabulary], 1)}
    return [np.array([numbers[word] for word in tokenise(text) if word in numbers][:words], np.int32) for text in texts]
