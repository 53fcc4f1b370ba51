"""A version as the objects of other libraries."""

from typing import TYPE_CHECKING

import numpy as np

from covec.contract.errors import BadInputError, NotFoundError
from covec.model.tables import Tables
from covec.model.vocabulary import MISSING
from covec.store.arrays import read_array
from covec.store.counts import find_counts, read_block

if TYPE_CHECKING:
    from gensim.models import KeyedVectors
    from scipy.sparse import csr_array


def keyed_vectors(tables: Tables) -> "KeyedVectors":
    try:
        from gensim.models import KeyedVectors
    except ImportError:
        raise BadInputError("gensim is not installed; install covec[gensim]") from None
    keyed = KeyedVectors(tables.version.dim)
    keyed.add_vectors(list(tables.vocabulary.words), tables.vectors)
    if "counts" in tables.version.arrays:
        keyed.expandos["count"] = tables.counts.copy()
    return keyed


def sparse_counts(tables: Tables) -> "csr_array":
    from scipy import sparse

    version = tables.version
    counts_id = version.description.counts
    if counts_id is None:
        raise NotFoundError(f"version {version.number} was not fitted to counts in this store")
    counts = find_counts(version.store, counts_id)
    if counts is None:
        raise NotFoundError(
            f"{version.store} no longer keeps the counts of version {version.number}"
        )
    blocks = []
    for block in counts.blocks:
        indptr, columns, values = read_block(version.store, block)
        # A block is small enough for 32-bit offsets, which keep SciPy from widening the columns.
        parts = values, columns, indptr.astype(np.int32)
        blocks.append(sparse.csr_array(parts, (len(indptr) - 1, counts.size)))
    matrix = sparse.vstack(blocks, format="csr")
    # The version leaves out the words that have no pairs.
    ids = np.array(tables.vocabulary.token_ids(read_array(version.store, counts.words).tolist()))
    if np.array_equal(ids, np.arange(version.size)):
        return matrix
    places = np.argsort(ids)[np.count_nonzero(ids == MISSING) :]
    return matrix[places][:, places].sorted_indices()
