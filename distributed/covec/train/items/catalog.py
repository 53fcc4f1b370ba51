"""A catalogue in the store: read from the user's files, or taken over from a version."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.events.catalogs import packed_batches, read_catalog
from covec.events.cells import values_of
from covec.io import notices
from covec.io.addresses import shown
from covec.io.batches import Batch
from covec.io.listing import check_unchanged
from covec.io.notices import Notice
from covec.io.parts import open_part
from covec.io.tables import read_columns, with_nulls
from covec.model.items.attributes import cells_of
from covec.settings.events import CatalogLayout
from covec.store.arrays import TEXT, ArrayReader, ArrayRef, read_array, write_array
from covec.store.files import Store, unique_name
from covec.store.items import CATALOG_ARRAYS, CatalogColumns, scoring_of
from covec.store.records import digest
from covec.store.versions import Version
from covec.train.cluster.releasing import releasing_memory
from covec.train.cluster.tasks import Runner
from covec.train.request import CatalogFiles

_TEXTS_AT_ONCE = 1 << 16

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredCatalog:
    arrays: dict[str, ArrayRef]  # `words` and CATALOG_ARRAYS, as in a version
    columns: CatalogColumns
    notices: tuple[Notice, ...] = ()


class AlignedCatalog(NamedTuple):
    """A catalogue by the ids of a version to be: those of its trained items, then the new ones."""

    new_items: NDArray[Any]
    arrays: dict[str, NDArray[Any]]  # CATALOG_ARRAYS


def _as_text(texts: pa.Array) -> NDArray[Any]:
    found = np.empty(len(texts), TEXT)
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        found[start : start + _TEXTS_AT_ONCE] = texts.slice(start, _TEXTS_AT_ONCE).to_pylist()
    return found


def _batches(given: CatalogFiles, name: str) -> Iterator[Batch]:
    if given.frame is not None:
        yield from with_nulls(packed_batches(given.frame, name), given.reading.null_values)
    for found in given.files:
        for file in open_part(found, None, given.reading):
            yield from read_columns(file, {}, with_partitions=True)


@releasing_memory()
def _read(store: Store, folder: str, given: CatalogFiles) -> StoredCatalog:
    name = shown(given.files[0].address) if given.files else "the catalogue"
    with notices.collecting() as noticed:
        table = read_catalog(name, _batches(given, name), given.layout)
    for found in given.files:
        check_unchanged(found)
    pa.default_memory_pool().release_unused()
    arrays = {
        "words": _as_text(table.ids),
        "in_catalog": np.ones(len(table.ids), np.bool_),
        "attributes": _as_text(table.attributes),
        "attribute_starts": table.starts,
        "attribute_ids": table.attribute_ids,
    }
    if table.titles is not None:
        arrays["titles"] = _as_text(table.titles)
    prefix = f"{folder}/{unique_name()}"
    return StoredCatalog(
        {name: write_array(store, f"{prefix}/{name}", each) for name, each in arrays.items()},
        CatalogColumns(
            table.value_columns,
            table.text_columns,
            source=digest(given),
            layout=None if given.layout == CatalogLayout() else given.layout,
            header=",".join(given.reading.header or ()) or None,
        ),
        tuple(noticed),
    )


def keep_catalog(runner: Runner, given: CatalogFiles) -> StoredCatalog:
    with runner.progress.stage("catalogue"):
        (stored,) = runner.run_once(_read, [(f"{runner.scratch}/catalog", given)])
    notices.report(stored.notices)
    if used := (*stored.columns.values, *stored.columns.texts):
        size = stored.arrays["words"].length
        log.info("The catalogue's %s items are compared by %s", f"{size:,}", ", ".join(used))
    else:
        log.warning("No two items of the catalogue share a value, so none is like another")
    return stored


def catalog_of(version: Version) -> StoredCatalog | None:
    scoring = scoring_of(version)
    if scoring is None or scoring.catalog is None:
        return None
    names = version.arrays.keys() & {"words", *CATALOG_ARRAYS}
    return StoredCatalog({name: version.arrays[name] for name in names}, scoring.catalog)


def _arrow_texts(store: Store, array: ArrayRef) -> pa.ChunkedArray:
    chunks = (pa.array(each.tolist(), pa.string()) for each in ArrayReader(store, array).chunks())
    return pa.chunked_array(chunks, pa.string())


def rows_of(store: Store, catalog: StoredCatalog, items: NDArray[Any]) -> NDArray[np.int64]:
    """Each item's row in the catalogue, or -1."""
    listed = _arrow_texts(store, catalog.arrays["words"]).combine_chunks()
    rows = values_of(pc.index_in(pa.array(items.tolist(), pa.string()), listed), -1)
    is_listed = read_array(store, catalog.arrays["in_catalog"])
    return np.where(is_listed[rows], rows, -1).astype(np.int64)


def attributes_at(
    store: Store, catalog: StoredCatalog, rows: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Those of these rows, as CSR. Row -1 has none."""
    starts = read_array(store, catalog.arrays["attribute_starts"])
    lengths = np.append(np.diff(starts), 0)[rows]
    cells, _ = cells_of(starts, rows[rows >= 0])
    ids = read_array(store, catalog.arrays["attribute_ids"])[cells]
    return np.append(0, np.cumsum(lengths)), ids


def require_overlap(store: Store, catalog: StoredCatalog, items: NDArray[Any]) -> None:
    lacking = items[rows_of(store, catalog, items) < 0]
    if len(lacking) == len(items):
        example = ArrayReader(store, catalog.arrays["words"]).rows(0, 1)[0]
        raise BadInputError(
            f"the catalogue has none of the log's items: it has {example!r}, and the log "
            f"{items[0]!r}; choose its column of ids with --catalog-id"
        )
    if len(lacking):
        level = logging.WARNING if 10 * len(lacking) > len(items) else logging.INFO
        some = f"{len(lacking):,} of the log's {len(items):,}"
        log.log(level, "The catalogue lacks %s items, such as %r", some, lacking[0])


def align(store: Store, catalog: StoredCatalog, trained: NDArray[Any]) -> AlignedCatalog:
    rows = rows_of(store, catalog, trained)
    is_new = read_array(store, catalog.arrays["in_catalog"])
    is_new[rows[rows >= 0]] = False
    new_items = read_array(store, catalog.arrays["words"])[is_new]
    order = np.argsort(new_items)  # so that the order of the file's rows changes nothing
    rows = np.append(rows, np.flatnonzero(is_new)[order])
    starts, ids = attributes_at(store, catalog, rows)
    arrays = {
        "in_catalog": rows >= 0,
        "attributes": read_array(store, catalog.arrays["attributes"]),
        "attribute_starts": starts,
        "attribute_ids": ids,
    }
    if "titles" in catalog.arrays:
        arrays["titles"] = read_array(store, catalog.arrays["titles"])[rows]
        arrays["titles"][rows < 0] = ""
    return AlignedCatalog(new_items[order], arrays)
