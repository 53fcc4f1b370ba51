"""From a table of items to their titles and the attributes that they share."""

import base64
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from covec.contract.errors import BadInputError
from covec.events.cells import matching, naming_cells, trimmed_text, values_of
from covec.events.frames import frame_batches
from covec.events.ids import IdColumn
from covec.io.batches import Batch, find_columns
from covec.io.nested import decoded, is_list
from covec.settings.events import CatalogLayout
from covec.text.segmentation import needs_segmentation
from covec.text.tokenizer import MAX_TOKEN_LENGTH, Tokenizer

MAX_TITLE_LENGTH = 300  # characters; the rest is cut off

_TITLE = re.compile(r"(?:(?:item|product|movie|book|track)[ _-]?)?(?:title|name)(?::\w+)?", re.I)
_UNNAMED = re.compile(r"\s*|Unnamed: 0")  # as pandas and R save their row numbers
_PROSE = re.compile(r"description|summary", re.I)
_FRACTION = r"\D{0,3}\d[\d,.'\pZ]*[.,]\d+(?:[eE][+-]\d+)?\D{0,3}"  # such as 4.5, $12.99 or 1,5 kg
_MOST_WORDS = 32  # of one cell, so that a long description outweighs nothing

log = logging.getLogger(__name__)


class CatalogTable(NamedTuple):
    """Rows of one id are merged, so a table may give an item's tags one a row."""

    ids: pa.Array
    titles: pa.Array | None
    attributes: pa.Array  # a column, a tab and a value that several items have; commonest first
    starts: NDArray[np.int64]  # with the next, each item's attributes as CSR
    attribute_ids: NDArray[np.int32]
    value_columns: tuple[str, ...]
    text_columns: tuple[str, ...]


class _Cells(NamedTuple):
    """Some values of one column, of which a row may have any number."""

    rows: NDArray[np.integer]
    values: pa.Array


def packed_frame(frame: Any) -> str:
    """A data frame as text, so that a job's request can carry it to a cluster."""
    frame = frame.compute() if hasattr(frame, "__dask_graph__") else frame
    try:
        if hasattr(frame, "iloc"):  # a named index is the first column, and so holds the ids
            frame = frame.reset_index(drop=not any(frame.index.names))
        table, sink = pa.table(frame).replace_schema_metadata(), pa.BufferOutputStream()
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise BadInputError(
            f"catalog must be a path, or a data frame whose columns each have one type ({error})"
        ) from None
    options = pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return base64.b64encode(sink.getvalue()).decode()


def packed_batches(packed: str, name: str) -> Iterator[Batch]:
    return frame_batches(pa.ipc.open_stream(base64.b64decode(packed)).read_all(), {}, name)


def _scalars(value: object) -> list[str]:
    """Of a cell of JSON. An object has none."""
    if isinstance(value, list):
        return [each for element in value for each in _scalars(element)]
    return [] if value is None or isinstance(value, dict) else [str(value)]


def _cells(batch: Batch, column: int) -> _Cells:
    cells = batch.columns[column]
    if isinstance(cells, list):
        cells = pa.array(list(map(_scalars, cells)), pa.list_(pa.string()))
    values, rows = decoded(cells), np.arange(len(batch))
    while is_list(values.type):
        values, rows = values.flatten(), rows[values_of(pc.list_parent_indices(values))]
    if pa.types.is_nested(values.type) or "binary" in str(values.type):
        return _Cells(rows[:0], pa.array([], pa.string()))
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
    with naming_cells(batch, column, rows):
        return _present(rows, values)


def _present(rows: NDArray[np.integer], values: pa.Array) -> _Cells:
    values = trimmed_text(values, "text")
    return _Cells(rows[values_of(values.is_valid())], values.drop_null())


def _parts(cells: _Cells, lists: pa.Array) -> _Cells:
    """Encoded by a dictionary, since most of them repeat."""
    rows, values = _present(cells.rows[values_of(pc.list_parent_indices(lists))], lists.flatten())
    return _Cells(rows, values.dictionary_encode())


def _words(cells: _Cells) -> _Cells:
    """Each text is split as its own script needs, whichever rows stand beside it."""
    texts = [text[: 16 * _MOST_WORDS] for text in cells.values.to_pylist()]
    plain = Tokenizer.newest()
    segmenting = plain.suited_to(next(filter(needs_segmentation, texts), ""))
    words = [
        (segmenting if needs_segmentation(text) else plain).split(text)[:_MOST_WORDS]
        for text in texts
    ]
    return _parts(cells, pa.array(words, pa.list_(pa.string())))


def _joined(parts: Sequence[_Cells]) -> _Cells:
    rows, values = zip(*parts, strict=True)
    return _Cells(np.concatenate(rows), pa.chunked_array(values).combine_chunks())


def _is_measurement(values: pa.Array) -> bool:
    is_fraction = matching(values, _FRACTION) & ~matching(values, r"\d+\.0+")
    return bool(is_fraction.any() and (is_fraction | matching(values, r"[\d.,'\pZ]+")).mean() > 0.9)


class _Columns(NamedTuple):
    id: str
    title: str | None
    chosen: list[str] | None

    @classmethod
    def of(cls, table: str, names: Sequence[str], layout: CatalogLayout) -> "_Columns":
        def named(flag: str, name: str) -> str:
            return names[find_columns(table, names, {flag: name.strip()})[0]]

        if layout.catalog_id is None and _UNNAMED.fullmatch(names[0]):
            raise BadInputError(
                f"the first column of {table} has no name, so it may only number the rows; "
                "choose the column of ids with --catalog-id, by its name or its number"
            )
        key = named("--catalog-id", str(layout.catalog_id or names[0]))
        title = next((n for n in names if n != key and _TITLE.fullmatch(n.strip())), None)
        if layout.catalog_title is not None:
            title = named("--catalog-title", str(layout.catalog_title))
        if layout.catalog_columns is None:
            return cls(key, title, None)
        chosen = [named("--catalog-columns", each) for each in layout.catalog_columns.split(",")]
        return cls(key, title, chosen)

    def is_used(self, name: str) -> bool:
        return name != self.id if self.chosen is None else name in self.chosen

    def is_text(self, name: str) -> bool:
        return name.strip() == (self.title or "").strip() or bool(_PROSE.search(name))


def read_catalog(table: str, batches: Iterable[Batch], layout: CatalogLayout) -> CatalogTable:
    """`batches` have all of the table's columns."""
    columns, id_column, first_row = None, IdColumn(), 0
    ids, titles = [], []
    values: dict[str, list[_Cells]] = defaultdict(list)
    for batch in filter(len, batches):
        columns = columns or _Columns.of(table, batch.names, layout)
        (place,) = find_columns(table, batch.names, {"--catalog-id": columns.id})
        ids.append(id_column.of(batch, place))
        for place, name in enumerate(batch.names):
            if not columns.is_used(name) and name != columns.title:
                continue
            cells = _cells(batch, place)
            cells = cells._replace(rows=(cells.rows + first_row).astype(np.int32))
            if name == columns.title:
                titles.append(cells)
            if columns.is_used(name) and columns.is_text(name):
                values[name.strip()].append(_words(cells))
            elif columns.is_used(name):
                values[name.strip()].append(_parts(cells, pc.split_pattern(cells.values, "|")))
        first_row += len(batch)
    keys = pa.chunked_array(ids, pa.string()).combine_chunks()
    keys = pc.if_else(pc.greater(pc.utf8_length(keys), MAX_TOKEN_LENGTH), None, keys)
    if columns is None or keys.null_count == len(keys):
        raise BadInputError(f"{table} lists no items; check its path, and --catalog-id")
    if keys.null_count:
        log.warning("Skipped %s rows of the catalogue that have no id", f"{keys.null_count:,}")
    encoded = keys.dictionary_encode()
    items, size = values_of(encoded.indices, -1), len(encoded.dictionary)
    found = {name: _joined(values.pop(name)) for name in sorted(values)}
    if columns.chosen is None:
        found = {
            n: cells
            for n, cells in found.items()
            if not _is_measurement(decoded(cells.values[:1000]))
        }
    names, starts, attribute_ids, used = _shared_attributes(found, items, size)
    return CatalogTable(
        encoded.dictionary,
        _first_titles(_joined(titles), items, size) if titles else None,
        *(names, starts, attribute_ids),
        tuple(name for name in used if not columns.is_text(name)),
        tuple(filter(columns.is_text, used)),
    )


def _first_titles(titles: _Cells, items: NDArray[np.integer], size: int) -> pa.Array:
    owners, firsts = np.unique(items[titles.rows], return_index=True)
    places = np.full(size, -1)
    places[owners[owners >= 0]] = firsts[owners >= 0]
    found = titles.values.take(pa.array(places, mask=places < 0))
    return pc.utf8_slice_codeunits(found.fill_null(""), 0, MAX_TITLE_LENGTH)


def _spellings_merged(values: pa.DictionaryArray) -> pa.DictionaryArray:
    """Values that differ only in case or in Unicode's form become the first in sorted order."""
    order = values_of(pc.sort_indices(values.dictionary)).astype(np.int64)
    spellings = values.dictionary.take(order)
    keys = values_of(
        pc.utf8_lower(pc.utf8_normalize(spellings, "NFKD")).dictionary_encode().indices
    )
    merged = keys[np.argsort(order)][values_of(values.indices)]
    return pa.DictionaryArray.from_arrays(
        merged, spellings.take(np.unique(keys, return_index=True)[1])
    )


def _shared_attributes(
    columns: dict[str, _Cells], items: NDArray[np.integer], size: int
) -> tuple[pa.Array, NDArray[np.int64], NDArray[np.int32], list[str]]:
    """The attributes' names, the items' attributes as CSR, and the columns that gave any.

    It empties `columns` as it goes, to save memory.
    """
    from scipy import sparse

    names, blocks, used = [pa.array([], pa.string())], [sparse.csr_array((size, 0), dtype=bool)], []
    for column in list(columns):
        rows, values = columns.pop(column)
        encoded = _spellings_merged(values)
        is_kept = items[rows] >= 0
        cells = items[rows][is_kept], values_of(encoded.indices)[is_kept]
        shape = size, len(encoded.dictionary)
        marks = sparse.csr_array((np.ones(len(cells[0]), bool), cells), shape)
        if len(shared := np.flatnonzero(np.bincount(marks.indices, minlength=shape[1]) > 1)):
            names.append(pc.binary_join_element_wise(column, encoded.dictionary.take(shared), "\t"))
            blocks.append(marks[:, shared])
            used.append(column)
    marks, named = sparse.hstack(blocks, format="csr"), pa.concat_arrays(names)
    # By name within a frequency, so that the order of the table's rows changes nothing.
    by_name = values_of(pc.sort_indices(named)).astype(np.int64)
    frequencies = np.bincount(marks.indices, minlength=len(named))
    order = by_name[np.argsort(-frequencies[by_name], kind="stable")]
    marks = marks[:, order]
    marks.sort_indices()
    return named.take(order), marks.indptr.astype(np.int64), marks.indices.astype(np.int32), used
