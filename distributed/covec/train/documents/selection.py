"""Which documents a version will hold: its parent's that stay, and then the new ones."""

import fnmatch
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.store.arrays import TEXT
from covec.store.documents import Indexing
from covec.store.files import Store
from covec.store.versions import Version
from covec.train.cluster.tasks import Runner
from covec.train.documents.blocks import (
    NewBlock,
    ParentBlock,
    kept_blocks,
    parent_blocks,
    read_files,
)
from covec.train.documents.reading import name_from, reader_of
from covec.train.request import Request

_NUMBER = re.compile(r"[0-9]{1,15}")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selected:
    """A block, less some of its documents."""

    block: NewBlock | ParentBlock
    stays: bytes  # a bit for each document

    def read_texts(self, store: Store) -> list[str]:
        stays = np.unpackbits(np.frombuffer(self.stays, np.uint8)).tolist()
        return list(compress(self.block.read_texts(store), stays))


def removal_test(indexing: Indexing) -> Callable[[str], bool]:
    ids, patterns = set(indexing.removed_ids), indexing.removed_patterns
    if not patterns:
        return ids.__contains__
    matcher = re.compile("|".join(map(fnmatch.translate, patterns)))
    return lambda id: id in ids or bool(matcher.match(id))


def _sources_by_id(store: Store, blocks: list[NewBlock]) -> tuple[dict[str, str], list[list[str]]]:
    """Each new document's source, and the ids of each block."""
    sources: dict[str, str] = {}
    shared: dict[str, str] = {}  # so that a file's name is held once
    by_block = []
    for block in blocks:
        names = block.read_ids(store)
        for id, source in names:
            if (other := sources.get(id)) is not None:
                places = " and ".join(
                    dict.fromkeys(each or "the corpus" for each in (other, source))
                )
                raise BadInputError(
                    f"two documents in {places} have the id {id!r:.200}; "
                    "remove one, or choose another --id-column"
                )
            sources[id] = shared.setdefault(source, source)
        by_block.append([id for id, _ in names])
    return sources, by_block


def select_documents(
    runner: Runner, request: Request, parent: Version | None
) -> tuple[list[Selected], NDArray[Any]]:
    """The blocks, and the ids of all their documents that stay."""
    assert request.documents is not None
    store, reader, is_removed = runner.store, reader_of(request), removal_test(request.documents)
    old = parent.read("document_ids").tolist() if parent else []
    # Texts from a stream have no file to be named by, so their numbers go on from the last.
    last = max(map(int, filter(_NUMBER.fullmatch, old)), default=0) if request.kept else 0
    blocks = read_files(runner, request.files, reader) + kept_blocks(store, request.kept, last)
    sources, by_block = _sources_by_id(store, blocks)
    # A file that is given again replaces all of its lines, however many it has now.
    files = {*sources.values(), *(name_from(reader.root, f.address) for f in request.files)} - {""}

    def old_stays(id: str) -> bool:
        file, _, line = id.rpartition(":")
        return not (id in sources or (file in files and line.isdecimal()) or is_removed(id))

    selected, kept = [], []

    def select(block: NewBlock | ParentBlock, ids: list[str], stays: list[bool]) -> None:
        if any(stays):
            selected.append(Selected(block, np.packbits(stays).tobytes()))
            kept.append(np.array(list(compress(ids, stays)), TEXT))

    for old_block, rows in parent_blocks(runner, parent) if parent else ():
        select(old_block, old[rows], list(map(old_stays, old[rows])))
    stayed = sum(map(len, kept))
    for block, ids in zip(blocks, by_block, strict=True):
        select(block, ids, [not is_removed(id) for id in ids])
    if not selected:
        raise BadInputError(
            "the update would remove every document; delete the store instead"
            if parent
            else "the corpus holds no documents; check its path, format and columns"
        )
    if parent:
        given = sum(map(len, kept)) - stayed
        replaced = sum(id in sources and not is_removed(id) for id in old)
        counts = given - replaced, replaced, len(old) - stayed - replaced
        log.info("Adding %d document(s), replacing %d and removing %d", *counts)
    return selected, np.concatenate(kept)
