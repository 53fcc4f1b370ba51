"""Documents as a job holds them, a few megabytes together. A block is one task's work."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, TypeVar

import dask
import msgspec
import numpy as np
from distributed import Client

from covec.io import notices
from covec.io.addresses import STANDARD_STREAM
from covec.io.listing import FoundFile, check_unchanged
from covec.io.notices import Notice
from covec.io.parts import Part, open_part, plan_parts
from covec.store.arrays import ArrayRef, read_array, write_bare
from covec.store.documents import read_texts, text_edges
from covec.store.files import Store, unique_name
from covec.store.tokens import KeptSource, manifest_key, manifest_of
from covec.store.versions import Version, open_version
from covec.train.cluster.tasks import Runner, batched
from covec.train.documents.reading import Document, DocumentReader
from covec.train.ingest.given import STANDARD_INPUT

Value = TypeVar("Value")

BLOCK_LENGTH = 4 << 20  # characters
BLOCK_DOCUMENTS = 16_384
_FILE_OVERHEAD_BYTES = 4_000  # caps the small files that one task reads


def write_packed(store: Store, folder: str, value: object) -> ArrayRef:
    content = np.frombuffer(msgspec.msgpack.encode(value), np.uint8)
    return write_bare(store, f"{folder}/{unique_name()}", content)


def read_packed(store: Store, ref: ArrayRef, kind: type[Value]) -> Value:
    return msgspec.msgpack.decode(read_array(store, ref).data, type=kind)


@dataclass(frozen=True)
class NewBlock:
    """Documents that the job was given."""

    names: ArrayRef  # packed: each one's id and source
    texts: ArrayRef
    rows_before: int = 0  # in the earlier parts of its file or stream

    def read_ids(self, store: Store) -> list[tuple[str, str]]:
        """Each document's id and source."""

        def spelled(id: str | int, source: str) -> str:
            if isinstance(id, str):
                return id
            return f"{source}:{self.rows_before + id}" if source else str(self.rows_before + id)

        names = read_packed(store, self.names, list[tuple[str | int, str]])
        return [(spelled(id, source), source) for id, source in names]

    def read_texts(self, store: Store) -> list[str]:
        return read_packed(store, self.texts, list[str])


@dataclass(frozen=True)
class ParentBlock:
    """Documents of the version that is being updated."""

    version: int
    bounds: ArrayRef  # of each one in the version's text

    def read_texts(self, store: Store) -> list[str]:
        return read_texts(open_version(store, self.version), read_array(store, self.bounds))


@dataclass(frozen=True)
class Blocks:
    """What one task read, or all of a stream."""

    blocks: tuple[NewBlock, ...] = ()
    rows: int = 0
    notices: tuple[Notice, ...] = ()

    def __add__(self, later: "Blocks") -> "Blocks":
        """With the next part of the same file or stream."""
        moved = (replace(each, rows_before=self.rows + each.rows_before) for each in later.blocks)
        return Blocks((*self.blocks, *moved), self.rows + later.rows, self.notices + later.notices)


def _write_blocks(store: Store, folder: str, documents: Iterable[Document]) -> Blocks:
    blocks: list[NewBlock] = []
    held: list[Document] = []
    rows = length = 0

    def flush() -> None:
        names = write_packed(store, folder, [(each.id, each.source) for each in held])
        blocks.append(NewBlock(names, write_packed(store, folder, [each.text for each in held])))
        held.clear()

    with notices.collecting() as noticed:
        for document in documents:
            rows += 1
            if isinstance(document.id, str) or document.text.strip():  # a blank line is none
                held.append(document)
                length += len(document.text)
            if length >= BLOCK_LENGTH or len(held) == BLOCK_DOCUMENTS:
                length = 0
                flush()
    if held:
        flush()
    return Blocks(tuple(blocks), rows, tuple(noticed))


def _documents(found: FoundFile, part: Part, reader: DocumentReader) -> Iterator[Document]:
    return chain.from_iterable(map(reader.of_file, open_part(found, part, reader.reading)))


def _read_files(
    store: Store, folder: str, files: list[FoundFile], part: Part, reader: DocumentReader
) -> Blocks:
    documents = chain.from_iterable(_documents(found, part, reader) for found in files)
    blocks = _write_blocks(store, folder, documents)
    for found in files:
        check_unchanged(found)
    return blocks


def read_files(runner: Runner, files: list[FoundFile], reader: DocumentReader) -> list[NewBlock]:
    """A task reads some small files, or a part of a large one."""
    may_split = reader.layout.document_per == "row" or not (
        reader.layout.document_per or reader.has_markdown
    )
    bundles = batched(files, lambda file: file.size + _FILE_OVERHEAD_BYTES, BLOCK_LENGTH)
    parts = [plan_parts(each[0], reader.reading) if may_split else [None] for each in bundles]
    calls = [
        (f"{runner.scratch}/documents", bundle, part, reader)
        for bundle, own in zip(bundles, parts, strict=True)
        for part in own
    ]
    read = runner.each_once(_read_files, calls)
    wholes = [sum((next(read) for _ in own), Blocks()) for own in parts]
    notices.report(chain.from_iterable(whole.notices for whole in wholes))
    return [block for whole in wholes for block in whole.blocks]


def _write_python(store: Store, folder: str, corpus: Any, reader: DocumentReader) -> Blocks:
    return _write_blocks(store, folder, reader.of_python(corpus))


def keep_documents(store: Store, client: Client, stream: Any, reader: DocumentReader) -> KeptSource:
    """Store what can be read only once. No version needs it, so `prune` removes it."""
    name = unique_name()
    folder = f"tokens/{name}"
    if stream is STANDARD_INPUT:
        piped = _documents(FoundFile(STANDARD_STREAM, 0, ""), None, reader)
        parts = [_write_blocks(store, folder, piped)]
    elif dask.is_dask_collection(stream):
        write, whole = dask.delayed(_write_python), dask.delayed(reader, traverse=False)
        tasks = [write(store, folder, rows, whole) for rows in stream.to_delayed()]
        parts = client.gather(client.compute(tasks))
    else:
        parts = [_write_python(store, folder, stream, reader)]
    notices.report(store.settle(manifest_key(name), sum(parts, Blocks())).notices)
    return KeptSource(id=name, address="stream", size=0, stamp=name, tokens=0)


def kept_blocks(store: Store, sources: list[KeptSource], rows_before: int) -> list[NewBlock]:
    manifests = (manifest_of(store, source, Blocks) for source in sources)
    return list(sum(manifests, Blocks(rows=rows_before)).blocks)


def parent_blocks(runner: Runner, parent: Version) -> Iterator[tuple[ParentBlock, slice]]:
    """With the rows of each."""
    bounds = text_edges(parent)
    # A block ends where either of its limits is passed.
    serials = bounds[:-1] // BLOCK_LENGTH + np.arange(len(bounds) - 1) // BLOCK_DOCUMENTS
    starts = np.unique(serials, return_index=True)[1].tolist()
    for start, stop in pairwise([*starts, len(bounds) - 1]):
        key = f"{runner.scratch}/bounds/{start}"
        ref = write_bare(runner.store, key, bounds[start : stop + 1])
        yield ParentBlock(parent.number, ref), slice(start, stop)
