"""A block's passages as counts of terms, and the merging of the blocks' terms into one list."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from covec.contract.errors import BadInputError
from covec.model.documents.passages import split_passages
from covec.model.documents.terms import Analyzer
from covec.store.arrays import ArrayRef, read_array, write_bare
from covec.store.documents import edges
from covec.store.files import Store, unique_name
from covec.train.cluster.tasks import Runner
from covec.train.documents.blocks import read_packed, write_packed
from covec.train.documents.selection import Selected

_MOST_COUNT = np.iinfo(np.uint16).max  # BM25 saturates long before


@dataclass(frozen=True)
class SegmentTerms:
    """A block's terms and words."""

    terms: list[str]
    frequencies: list[int]
    holding: list[int]  # for each term, the passages that have it
    words: list[str]  # those that have a term
    word_frequencies: list[int]
    word_terms: list[int]


@dataclass(frozen=True)
class Segment:
    """The arrays are those of `store.documents`, for this block alone."""

    dictionary: ArrayRef  # packed
    document_ends: ArrayRef
    passage_ends: ArrayRef
    posting_ends: ArrayRef
    posting_terms: ArrayRef  # places in its dictionary
    posting_counts: ArrayRef
    text_bytes: int
    empty: int  # documents without a term
    first_empty: int

    @property
    def passages(self) -> int:
        return self.passage_ends.length


def analyze_block(
    store: Store, folder: str, selected: Selected, analyzer: Analyzer, passage_length: int
) -> Segment:
    if mismatch := analyzer.tokenizer.library_mismatch():
        raise BadInputError(mismatch)
    documents = [list(split_passages(text, passage_length)) for text in selected.read_texts(store)]
    passages = list(chain.from_iterable(documents))
    terms, counts, split, word_terms = analyzer.count(passages)
    occurrences = np.bincount(split.places, minlength=len(split.keys))
    words = np.flatnonzero((np.diff(word_terms.indptr) > 0) & (occurrences > 0))
    dictionary = SegmentTerms(
        terms,
        (word_terms.T.astype(np.int64) @ occurrences).tolist(),
        np.bincount(counts.indices, minlength=len(terms)).tolist(),
        [split.keys[word] for word in words.tolist()],
        occurrences[words].tolist(),
        word_terms.indices[word_terms.indptr[words]].tolist(),
    )
    document_ends = np.cumsum(list(map(len, documents)), dtype=np.int64)
    passage_ends = np.cumsum([len(passage.encode()) for passage in passages], dtype=np.int64)
    is_empty = np.diff(counts.indptr[edges(document_ends)]) == 0
    arrays = (
        document_ends,
        passage_ends,
        counts.indptr[1:].astype(np.int64),
        counts.indices.astype(np.int32),
        np.minimum(counts.data, _MOST_COUNT).astype(np.uint16),
    )
    return Segment(
        write_packed(store, folder, dictionary),
        *(write_bare(store, f"{folder}/{unique_name()}", array) for array in arrays),  # type: ignore[arg-type]
        text_bytes=int(passage_ends[-1]),  # type: ignore[misc]
        empty=int(is_empty.sum()),
        first_empty=int(is_empty.argmax()),
    )


class MergedTerms(NamedTuple):
    """Those of all the segments."""

    rows: dict[str, int]
    frequencies: NDArray[np.int64]
    holding: NDArray[np.int64]
    words: Counter[str]
    word_terms: dict[str, int]
    of_segments: list[ArrayRef]  # for each segment, the rows of its dictionary's terms


def merge_terms(runner: Runner, segments: list[Segment]) -> MergedTerms:
    rows: dict[str, int] = {}
    words, word_terms = Counter[str](), dict[str, int]()
    totals, of_segments = np.zeros((2, 0), np.int64), []
    for number, segment in enumerate(segments):
        runner.progress.check()
        own = read_packed(runner.store, segment.dictionary, SegmentTerms)
        # A tokeniser's dictionary may list a word that it never gave.
        pairs = zip(own.terms, own.holding, strict=True)
        places = np.array([rows.setdefault(t, len(rows)) if n else -1 for t, n in pairs], np.int32)
        if len(rows) > totals.shape[1]:
            totals = np.pad(totals, [(0, 0), (0, 2 * len(rows) - totals.shape[1])])
        is_held = places >= 0
        totals[:, places[is_held]] += np.array([own.frequencies, own.holding], np.int64)[:, is_held]
        words.update(dict(zip(own.words, own.word_frequencies, strict=True)))
        word_terms.update(zip(own.words, places[own.word_terms].tolist(), strict=True))
        of_segments.append(write_bare(runner.store, f"{runner.scratch}/terms/{number}", places))
    frequencies, holding = totals[:, : len(rows)]
    return MergedTerms(rows, frequencies, holding, words, word_terms, of_segments)


def read_counts(store: Store, segment: Segment, term_rows: ArrayRef, terms: int) -> csr_array:
    """(passages, terms), with the columns of all the segments."""
    columns = read_array(store, term_rows)[read_array(store, segment.posting_terms)]
    starts = edges(read_array(store, segment.posting_ends)).astype(np.int32)
    counts = read_array(store, segment.posting_counts).astype(np.float32)
    matrix = csr_array((counts, columns, starts), shape=(segment.passages, terms))
    matrix.sort_indices()
    return matrix
