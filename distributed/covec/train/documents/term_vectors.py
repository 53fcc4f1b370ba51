"""The stage that chooses which terms get a vector, and fits those on a sample of the passages.

The sample is bounded, so that one task fits it in the same time for any size of collection.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import vstack

from covec.model.documents.bm25 import inverse_frequencies
from covec.model.documents.terms import renumbered
from covec.store.arrays import TEXT, ArrayRef, read_array, write_bare
from covec.store.documents import DocumentSettings
from covec.store.files import Store, unique_name
from covec.store.versions import Version, open_version
from covec.train.cluster.memory import MB, Budget
from covec.train.cluster.tasks import Runner
from covec.train.documents.fitting import extend_term_vectors, fit_term_vectors
from covec.train.documents.segments import MergedTerms, Segment, read_counts

SAMPLE_POSTINGS = 5_000_000

_SAMPLED_POSTING_BYTES = 40  # its count and its weight with their columns, and their copies
_BLOCK_BYTES = 150 * MB  # what a task on one block takes


class Sampled(NamedTuple):
    segment: Segment
    term_rows: ArrayRef
    every: int  # one in so many of its passages is taken


@dataclass(frozen=True)
class ChosenTerms:
    """The terms that have a vector."""

    of_terms: ArrayRef  # each term's row among them, or -1
    idf: ArrayRef
    parent_rows: ArrayRef  # each one's row in the parent's vectors, or -1


class TermVectors(NamedTuple):
    words: NDArray[Any]
    terms: NDArray[np.int64]  # the row of each word among all the terms
    of_terms: ArrayRef
    vectors: ArrayRef


def worker_bytes(words: int, dim: int, postings: int) -> tuple[int, int]:
    """What a worker needs for the one task that fits, and for each of its threads."""
    sample = min(postings, SAMPLE_POSTINGS) * _SAMPLED_POSTING_BYTES
    return sample + 3 * 4 * words * (dim + 16), _BLOCK_BYTES


def require_memory(budget: Budget, words: int, dim: int, postings: int) -> None:
    fitting, per_task = worker_bytes(words, dim, postings)
    budget.spare(f"fitting {words:,} terms (--max-vocab) at --dim {dim}", fitting, 0)
    budget.spare("indexing documents", 4 * words * dim, per_task)


def _fit(
    store: Store,
    folder: str,
    sampled: list[Sampled],
    vocabulary: ChosenTerms,
    parent: int | None,
    settings: DocumentSettings,
) -> ArrayRef:
    of_terms, idf = read_array(store, vocabulary.of_terms), read_array(store, vocabulary.idf)
    counts = vstack(
        [
            renumbered(
                read_counts(store, segment, rows, len(of_terms))[::every], of_terms, len(idf)
            )
            for segment, rows, every in sampled
        ],
        "csr",
    )
    if parent is None:
        vectors = fit_term_vectors(counts, idf, settings.dim, settings.seed)
    else:
        # The parent's terms keep their vectors, so that the vectors that users hold stay right.
        rows = read_array(store, vocabulary.parent_rows)
        vectors = open_version(store, parent).read("vectors")[rows]
        vectors[rows < 0] = 0
        extend_term_vectors(counts, idf, vectors, rows < 0, np.random.default_rng(settings.seed))
    return write_bare(store, f"{folder}/{unique_name()}", vectors)


def _sample(segments: list[Segment], terms: MergedTerms, inherited: int) -> list[Sampled]:
    """An update's new passages have a share of their own, as they hold its new terms."""
    pairs = list(zip(segments, terms.of_segments, strict=True))
    groups = list(filter(None, [pairs[:inherited], pairs[inherited:]]))
    sampled = []
    for group in groups:
        postings = sum(segment.posting_terms.length for segment, _ in group)
        every = max(1, -(-postings * len(groups) // SAMPLE_POSTINGS))
        sampled += [Sampled(segment, rows, every) for segment, rows in group]
    return sampled


def fit_vectors(
    runner: Runner,
    segments: list[Segment],
    terms: MergedTerms,
    settings: DocumentSettings,
    parent: Version | None,
    inherited: int,
) -> TermVectors:
    """The commonest terms get one, and the parent's, whose segments are the first `inherited`."""
    parent_rows = np.full(len(terms.rows), -1, np.int32)
    for row, word in enumerate(parent.read("words").tolist() if parent else ()):
        if word in terms.rows:
            parent_rows[terms.rows[word]] = row
    ranked = np.argsort(-terms.frequencies, kind="stable")
    # A code has no frequency, as no single word gives it. Its words stand for it in a vector.
    ranked = ranked[: np.count_nonzero(terms.frequencies)]
    chosen = ranked[(np.arange(len(ranked)) < settings.max_vocab) | (parent_rows[ranked] >= 0)]
    postings = sum(segment.posting_terms.length for segment in segments)
    require_memory(runner.budget, len(chosen), settings.dim, postings)
    of_terms = np.full(len(terms.rows), -1, np.int32)
    of_terms[chosen] = np.arange(len(chosen))
    idf = inverse_frequencies(terms.holding[chosen], sum(each.passages for each in segments))
    folder, arrays = f"{runner.scratch}/vectors", (of_terms, idf, parent_rows[chosen])
    vocabulary = ChosenTerms(
        *(write_bare(runner.store, f"{folder}/{at}", array) for at, array in enumerate(arrays))
    )
    sampled = _sample(segments, terms, inherited)
    call = folder, sampled, vocabulary, parent.number if parent else None, settings
    (vectors,) = runner.run_once(_fit, [call])
    words = np.array(list(terms.rows), TEXT)[chosen]
    return TermVectors(words, chosen, vocabulary.of_terms, vectors)
