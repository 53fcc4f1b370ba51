"""Search vectors for texts of any number and length, in bounded memory."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from covec.model.cancellation import check_cancelled
from covec.model.documents.collection import Collection
from covec.model.documents.passages import split_passages
from covec.model.documents.terms import count_matrix, renumbered, text_vectors
from covec.model.exact import Matrix, unit

BATCH_LENGTH = 1 << 18  # characters
_TEXT_LENGTH = 256  # what a text counts for besides its characters, as its vector takes memory


def _batches(texts: Sequence[str]) -> Iterator[slice]:
    """A text that is longer than a batch stands alone."""
    start = length = 0
    for place, text in enumerate(texts):
        length += _TEXT_LENGTH + len(text)
        if length > BATCH_LENGTH and place > start:
            yield slice(start, place)
            start, length = place, _TEXT_LENGTH + len(text)
    if texts:
        yield slice(start, len(texts))


def embed_texts(
    collection: Collection, term_vectors: Matrix, texts: Sequence[str]
) -> tuple[Matrix, NDArray[np.int64], NDArray[np.int64]]:
    """Each text's vector, its number of tokens, and how many of those have a term with a vector."""
    vectors = np.zeros((len(texts), term_vectors.shape[1]), np.float32)
    tokens, known = np.zeros((2, len(texts)), np.int64)
    for some in _batches(texts):
        batch, total = list(texts[some]), None
        is_long = len(batch[0]) > BATCH_LENGTH
        for part in ([p] for p in split_passages(batch[0], BATCH_LENGTH)) if is_long else [batch]:
            check_cancelled()
            terms, counts, split, word_terms = collection.analyzer.count(part)
            rows = collection.terms_with_vectors.find(terms)
            counts = renumbered(counts, rows, len(term_vectors))
            total = counts if total is None else total + counts
            words = count_matrix(split.places, split.starts, len(split.keys))
            tokens[some] += np.diff(split.starts)
            known[some] += (words @ (word_terms @ (rows >= 0) > 0)).astype(np.int64)
        vectors[some] = unit(text_vectors(total, term_vectors))
    return vectors, tokens, known
