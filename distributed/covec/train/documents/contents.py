"""A version's arrays from the job's segments, each made a block at a time as it is written."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from covec.model.documents.terms import Analyzer, renumbered, text_vectors
from covec.model.exact import lengths
from covec.model.publishing import Stream
from covec.store.arrays import TEXT, ArrayRef, read_array, write_bare
from covec.store.files import Store, unique_name
from covec.train.cluster.cache import cache_of
from covec.train.documents.segments import MergedTerms, Segment, read_counts
from covec.train.documents.selection import Selected
from covec.train.documents.term_vectors import TermVectors

_PASSAGES_AT_ONCE = 8192


@dataclass(frozen=True)
class Embedded:
    """A segment's passages."""

    vectors: ArrayRef
    norms: ArrayRef


def embed_segment(
    store: Store,
    folder: str,
    segment: Segment,
    term_rows: ArrayRef,
    of_terms: ArrayRef,
    vectors: ArrayRef,
) -> Embedded:
    rows, table = cache_of(folder).latest(
        "term vectors", vectors, lambda: (read_array(store, of_terms), read_array(store, vectors))
    )
    counts = renumbered(read_counts(store, segment, term_rows, len(rows)), rows, len(table))
    units = np.empty((segment.passages, table.shape[1]), np.float16)
    norms = np.empty(segment.passages, np.float32)
    for start in range(0, segment.passages, _PASSAGES_AT_ONCE):
        some = slice(start, start + _PASSAGES_AT_ONCE)
        sums = text_vectors(counts[some], table)
        norms[some] = lengths(sums)
        units[some] = sums / np.maximum(norms[some], 1e-30)[:, None]
    return Embedded(*(write_bare(store, f"{folder}/{unique_name()}", a) for a in (units, norms)))


def _whole(**arrays: NDArray[Any]) -> Stream:
    return Stream(list(arrays), len(next(iter(arrays.values()))), [tuple(arrays.values())])


def term_streams(
    store: Store, terms: MergedTerms, fitted: TermVectors, analyzer: Analyzer
) -> list[Stream]:
    of_terms = read_array(store, fitted.of_terms).tolist()
    forms = [word for word, _ in terms.words.most_common() if of_terms[terms.word_terms[word]] >= 0]
    form_terms = np.array([of_terms[terms.word_terms[word]] for word in forms], np.int32)
    vectors, counts = read_array(store, fitted.vectors), terms.frequencies[fitted.terms]
    return [
        _whole(words=fitted.words, counts=counts, vectors=vectors),
        _whole(terms=np.array(list(terms.rows), TEXT)),
        _whole(forms=np.array(forms, TEXT), form_terms=form_terms),
        _whole(stop_words=np.array(analyzer.stop_words, TEXT)),
    ]


def document_streams(
    store: Store,
    ids: NDArray[Any],
    selected: list[Selected],
    segments: list[Segment],
    terms: MergedTerms,
    embedded: list[Embedded],
) -> list[Stream]:
    def ends(name: str) -> Stream:
        def rows() -> Iterator[tuple[NDArray[np.int64]]]:
            start = 0
            for ref in refs:
                yield ((shifted := start + read_array(store, ref)),)
                start = shifted[-1]

        refs: list[ArrayRef] = [getattr(segment, name) for segment in segments]
        return Stream([name], sum(ref.length for ref in refs), rows())

    def postings() -> Iterator[tuple[NDArray[np.int32], NDArray[np.uint16]]]:
        for segment, rows in zip(segments, terms.of_segments, strict=True):
            columns = read_array(store, rows)[read_array(store, segment.posting_terms)]
            yield columns, read_array(store, segment.posting_counts)

    text = ((np.frombuffer("".join(s.read_texts(store)).encode(), np.int8),) for s in selected)
    vectors = ((read_array(store, e.vectors), read_array(store, e.norms)) for e in embedded)
    return [
        Stream(["text"], sum(segment.text_bytes for segment in segments), text),
        Stream(["passage_vectors", "passage_norms"], sum(s.passages for s in segments), vectors),
        Stream(
            ["posting_terms", "posting_counts"],
            sum(segment.posting_terms.length for segment in segments),
            postings(),
        ),
        _whole(document_ids=ids),
        *map(ends, ("document_ends", "passage_ends", "posting_ends")),
    ]
