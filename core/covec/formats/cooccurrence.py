"""Stanford's `cooccurrence` records, to and from the store's row blocks."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from covec.contract.errors import BadInputError
from covec.formats.foreign import ForeignFile, quoted
from covec.formats.vocab import Vocabulary
from covec.store.arrays import TEXT, write_array
from covec.store.cells import Cells
from covec.store.counts import Block, Counts, cut_rows, read_block, write_block
from covec.store.files import Store
from covec.text.tokenizer import Tokenizer

RECORD = np.dtype([("word", "<i4"), ("context", "<i4"), ("count", "<f8")])
_BATCH_RECORDS = 1 << 20
# Stanford sums (i, j) and (j, i) in different orders, so they may round apart.
_SYMMETRY_TOLERANCE = 1e-6
_SIDES = {"word": "context", "context": "word"}


def _batches(file: IO[bytes]) -> Iterator[NDArray[Any]]:
    file.seek(0)
    while raw := file.read(_BATCH_RECORDS * RECORD.itemsize):
        yield np.frombuffer(raw, RECORD, len(raw) // RECORD.itemsize)


def _require_sound(source: ForeignFile, records: NDArray[Any], before: int, size: int) -> None:
    known = np.logical_and(*((records[side] >= 1) & (records[side] <= size) for side in _SIDES))
    sound = known & np.isfinite(records["count"]) & (records["count"] >= 0)
    if sound.all():
        return
    at = int(sound.argmin())
    word, context, count = records[at].tolist()
    place = f"record {before + at + 1}"
    if known[at]:
        raise source.refusal(place, f"its count is {count}; counts must be finite, and 0 or more")
    problem = f"the ids {word} and {context} are not both among the vocabulary's 1 to {size}"
    if before + at == 0:
        raise source.mismatch(f"in {place}, {problem}; check --format and --vocab")
    raise source.refusal(place, f"{problem}; give the --vocab that it was counted with")


class SortedCells:
    """A file's cells, checked and sorted into row blocks on local disk, a block at a time.

    The matrix and its transpose are both built, since comparing them is the test of symmetry.
    """

    def __init__(self, source: ForeignFile, vocabulary: Vocabulary, scratch: Path) -> None:
        self._source, self._vocabulary, self._scratch = source, vocabulary, scratch
        self._size = len(vocabulary.words)
        self._sums = {side: np.zeros(self._size) for side in _SIDES}
        self._smallest = np.inf
        self.is_symmetric = True
        with source.seekable() as file:
            self._edges = cut_rows(self._survey(file))
            self._distribute(file)
        for number in range(len(self._edges) - 1):
            self._compare(*(self._sort(side, number) for side in _SIDES))
        if self._smallest == np.inf:
            raise BadInputError(f"{source} holds no count above zero")

    def _survey(self, file: IO[bytes]) -> NDArray[np.int64]:
        """Check every record, and bound each row's cells in the matrix and in its transpose."""
        source, done = self._source, 0
        records_by_id = np.zeros((2, self._size + 1), np.int64)
        for records in _batches(file):
            _require_sound(source, records, done, self._size)
            done += len(records)
            for tally, side in zip(records_by_id, _SIDES, strict=True):
                tally += np.bincount(records[side], minlength=self._size + 1)
        if not done:
            raise source.mismatch(f"it is shorter than one record of {RECORD.itemsize} bytes")
        if file.seek(0, os.SEEK_END) % RECORD.itemsize:
            raise source.refusal(f"record {done + 1}", "the file is cut short within it")
        return np.minimum(records_by_id.max(axis=0)[1:], self._size)

    def _distribute(self, file: IO[bytes]) -> None:
        """Append each record to its block's file, with one such file open at a time."""
        blocks = len(self._edges) - 1
        numbers = np.arange(blocks, dtype=np.min_scalar_type(blocks))  # small types sort by radix
        block_of_id = np.concatenate([numbers[:1], np.repeat(numbers, np.diff(self._edges))])
        for records, side in ((batch, side) for batch in _batches(file) for side in _SIDES):
            homes = block_of_id[records[side]]
            grouped = records.view("V16").take(np.argsort(homes, kind="stable"))
            for number, group in enumerate(np.split(grouped, np.cumsum(np.bincount(homes)))):
                if len(group):
                    with (self._scratch / f"{side}-{number}").open("ab") as bucket:
                        bucket.write(group.data)

    def _sort(self, side: str, number: int) -> sparse.csr_array:
        start, stop = self._edges[number : number + 2]
        bucket = self._scratch / f"{side}-{number}"
        block = sparse.csr_array((stop - start, self._size))
        with bucket.open("a+b") as file:
            for records in _batches(file):
                places = records[side] - (start + 1), records[_SIDES[side]] - 1
                block += sparse.csr_array((records["count"], places), block.shape)
        bucket.unlink()
        with np.errstate(over="ignore"):
            block = block.astype(np.float32)
        block.eliminate_zeros()
        if not np.isfinite(block.data).all():
            row = np.searchsorted(block.indptr, block.data.argmax(), side="right") - 1
            word = quoted(self._vocabulary.words[start + row])
            raise self._source.refusal(f"the cells of {word}", "a count is beyond float32")
        self._sums[side][start:stop] = block.astype(np.float64).sum(axis=1)
        self._smallest = min(self._smallest, float(block.data.min(initial=np.inf)))
        sparse.save_npz(bucket.with_suffix(".npz"), block, compressed=False)
        return block

    def _compare(self, block: sparse.csr_array, mirrored: sparse.csr_array) -> None:
        self.is_symmetric = (
            self.is_symmetric
            and np.array_equal(block.indptr, mirrored.indptr)
            and np.array_equal(block.indices, mirrored.indices)
            and np.allclose(block.data, mirrored.data, rtol=_SYMMETRY_TOLERANCE, atol=0)
        )

    def _write_blocks(self, store: Store, prefix: str, side: str) -> list[Block]:
        blocks = []
        for number, start in enumerate(self._edges[:-1]):
            block = sparse.load_npz(self._scratch / f"{side}-{number}.npz")
            cells = Cells(block.indptr.astype(np.int64), block.indices.astype(np.int32), block.data)
            blocks.append(write_block(store, f"{prefix}/{number:06}", start, cells))
        return blocks

    def write(self, store: Store, counts_id: str, tokenizer: Tokenizer) -> Counts:
        """Write the arrays, and give back the manifest that names them."""
        prefix, symmetric = f"counts/{counts_id}", self.is_symmetric
        row_sums = write_array(store, f"{prefix}/row_sums", self._sums["word"])
        return Counts(
            id=counts_id,
            words=write_array(store, f"{prefix}/words", np.array(self._vocabulary.words, TEXT)),
            frequencies=write_array(store, f"{prefix}/frequencies", self._vocabulary.frequencies),
            row_sums=row_sums,
            column_sums=(
                row_sums
                if symmetric
                else write_array(store, f"{prefix}/column_sums", self._sums["context"])
            ),
            blocks=self._write_blocks(store, f"{prefix}/blocks", "word"),
            transposed=(
                None if symmetric else self._write_blocks(store, f"{prefix}/transposed", "context")
            ),
            smallest=self._smallest,
            tokenizer=tokenizer,
        )


def write_cooccurrence(
    file: IO[bytes], store: Store, counts: Counts, kept: NDArray[np.bool_]
) -> None:
    """The cells among the `kept` words, which are numbered from 1."""
    numbers, keeps_all = np.cumsum(kept, dtype=np.int32) * kept, kept.all()
    for block in counts.blocks:
        cells = read_block(store, block)
        words = np.repeat(numbers[block.start : block.stop], np.diff(cells.indptr))
        for start in range(0, len(words), _BATCH_RECORDS):
            part = slice(start, start + _BATCH_RECORDS)
            columns = words[part], numbers[cells.columns[part]], cells.values[part]
            records = np.rec.fromarrays(columns, RECORD)
            file.write((records if keeps_all else records[np.all(columns[:2], axis=0)]).tobytes())
