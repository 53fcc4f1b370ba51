import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora import topical_lines
from covec.store.cells import Cells, pack, unpack
from covec.store.counts import open_counts
from covec.store.files import Store
from covec.store.tokens import pieces_of
from covec.train import count
from covec.train.counting.unpacking import unpacked

# Distances on both sides of what one and two bytes hold.
COLUMNS = st.sampled_from([0, 1, 255, 256, 257, 65_535, 65_536, 65_791, 2**31 - 1])


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@given(
    rows=st.lists(st.sets(COLUMNS | st.integers(0, 600), max_size=200), max_size=6),
    distinct=st.sampled_from([1, 255, 256, 2**40]),
)
def test_any_cells_come_back_as_they_were(dtype, rows, distinct):
    columns = np.array([column for row in rows for column in sorted(row)], np.int32)
    values = np.random.default_rng(len(columns)).integers(distinct, size=len(columns))
    cells = Cells(np.cumsum([0, *map(len, rows)]), columns, (values * 0.3).astype(dtype))
    for read in unpack, unpacked:
        for found, given_array in zip(read(pack(cells), dtype), cells, strict=True):
            np.testing.assert_array_equal(found, given_array, strict=True)
    head = unpacked(pack(cells), dtype, width=256)
    assert np.diff(head.indptr).tolist() == [sum(column < 256 for column in row) for row in rows]
    np.testing.assert_array_equal(head.columns, columns[columns < 256])
    np.testing.assert_array_equal(head.values, cells.values[columns < 256])


def test_values_that_the_sample_misses_come_back_too():
    values = np.random.default_rng(0).zipf(1.3, 300_000).astype(np.float32)
    cells = Cells(np.array([0, len(values)]), np.arange(len(values), dtype=np.int32), values)
    np.testing.assert_equal(tuple(unpack(pack(cells), np.float32)), tuple(cells))


def test_counts_and_tokens_take_under_half_their_plain_size(client, store):
    count(topical_lines(3000, words=3000), store=store, client=client, min_count=1)
    counts = open_counts(Store(store))

    def size(arrays):
        return sum(path.stat().st_size for a in arrays for path in (store / a.key).iterdir())

    assert size(block.packed for block in counts.blocks) < 4 * counts.cells
    ids = [piece.ids for piece in pieces_of(Store(store), counts.sources)]
    assert size(ids) < 2 * sum(each.length for each in ids)
