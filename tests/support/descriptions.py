"""Descriptions in memory, without a store."""

import numpy as np
import orjson

from app.ranking.content import Content


def describe(content, items):
    """Put items by number, each with any of `c` (categories), `a` (attributes), `title`, `text` and `e` (embedding)."""

    def as_json(name):
        return [orjson.dumps(item[name]).decode() if item.get(name) else "" for item in items.values()]

    content.reserve(max(items) + 1)
    titles, texts = ([item.get(name, "") for item in items.values()] for name in ("title", "text"))
    content.put(np.array(list(items)), as_json("c"), as_json("a"), titles, texts, as_json("e"))
    return content


def content_of(*items):
    return describe(Content(), dict(enumerate(items)))
