"""Tags and field names are the snapshot format: those that a release wrote must stay readable."""

import json
import tarfile
from dataclasses import MISSING, fields

import app.snapshots.codec  # noqa: F401 (defines every stored class)
from app.data.arrays import Stored
from app.snapshots.format import MANIFEST
from tests.formats.record import ARCHIVES

RETIRED = set()
"""Tags given up on purpose. A version that holds one serves without that model, until the automatic retrain."""


def stored_objects(tree):
    if isinstance(tree, dict):
        if "kind" in tree and "fields" in tree:
            yield tree["kind"], frozenset(tree["fields"])
        tree = list(tree.values())
    if isinstance(tree, list):
        for part in tree:
            yield from stored_objects(part)


def test_every_released_tag_and_field_is_still_read():
    released = set()
    for archive in ARCHIVES.glob("*-snapshot*.tar.xz"):
        with tarfile.open(archive) as packed:
            for member in packed:
                if member.name.endswith(MANIFEST):
                    released |= set(stored_objects(json.load(packed.extractfile(member))))
    assert len(released) > 30
    for tag, written in released:
        if tag not in RETIRED:
            cls = Stored.by_tag[tag]
            known = {cls.stored_as.get(each.name, each.name): each for each in fields(cls)}
            required = {name for name, each in known.items() if each.default is each.default_factory is MISSING}
            assert required <= written <= set(known), tag
