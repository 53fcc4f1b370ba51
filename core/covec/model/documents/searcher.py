"""Queries of a version that holds documents: from texts to hits, and to vectors."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from covec.contract.answers import DocumentHit, DocumentHits, Embedding, Fault, SearchMethod
from covec.contract.errors import BadInputError, NotFoundError
from covec.model.cancellation import check_cancelled
from covec.model.documents import bm25
from covec.model.documents.collection import Collection
from covec.model.documents.embedding import embed_texts
from covec.model.documents.ranking import Mask, ParsedQuery, Ranker
from covec.model.documents.terms import Analyzer
from covec.model.exact import Ids, Matrix, unit
from covec.model.tables import Tables
from covec.store.documents import document_count, require_documents

_METHODS = get_args(SearchMethod)
_LIKE_LENGTH = 100_000  # characters of a document, as many as a server takes in a query


class DocumentSearcher:
    """Safe to query from many threads. A `mask` says which documents may be hits."""

    def __init__(self, tables: Tables) -> None:
        require_documents(tables.version)
        self._tables, self._collection = tables, Collection(tables)
        self._ranker = Ranker(tables, self._collection)
        self._version, self._space = tables.version.number, tables.reported.space

    def __len__(self) -> int:
        return document_count(self._tables.version)

    @property
    def analyzer(self) -> Analyzer:
        return self._collection.analyzer

    @property
    def ids(self) -> NDArray[Any]:
        return self._collection.ids

    def rows(self, ids: Iterable[str]) -> Ids:
        """Each document's row, or -1."""
        return self._collection.documents.find(ids)

    def row_of(self, id: str) -> int:
        if (row := int(self.rows([id])[0])) < 0:
            raise NotFoundError(f"version {self._version} has no document with the id {id!r:.200}")
        return row

    def mask_of(self, ids: Iterable[str]) -> Mask:
        """Unknown ids are ignored."""
        mask, rows = np.zeros(len(self), np.bool_), self.rows(ids)
        mask[rows[rows >= 0]] = True
        return mask

    def text(self, row: int) -> str:
        """A whole document."""
        return self._collection.text_of(*self._collection.first_passages[row : row + 2])

    def vectors(self, rows: Iterable[int]) -> Matrix:
        """For each of these documents, the direction of the sum of its passages' vectors."""
        collection, listed = self._collection, list(rows)
        sums = np.zeros((len(listed), self._tables.version.dim), np.float32)
        for total, row in zip(sums, listed, strict=True):
            own = slice(*collection.first_passages[row : row + 2])
            total[:] = collection.norms[own] @ collection.vectors[own]
        return unit(sums)

    def info(self) -> dict[str, Any]:
        arrays, index = self._tables.version.arrays, self._ranker.index()
        tuning = index.tunings.get("search") if index else None
        return {
            "documents": len(self),
            "passages": arrays["passage_ends"].length,
            "terms": arrays["terms"].length,
            "index": "ivf" if tuning else "exact",
            "recall": tuning["recall"] if tuning else 1.0,
        }

    def warm(self, *, read_only: bool = False) -> None:
        """Load all that searches need, and build the index if it is absent."""
        self._ranker.index(build=True, read_only=read_only)
        self.like([self.ids[int(self._collection.owners[self._collection.norms.argmax()])]], 1)
        self._collection.text_of(0, 0)

    def embed(self, texts: Sequence[str]) -> Embedding:
        vectors, tokens, known = embed_texts(self._collection, self._tables.vectors, texts)
        spelled = np.zeros_like(known)
        return Embedding(vectors, known > 0, tokens, known, spelled, self._version, self._space)

    def search(
        self,
        queries: Sequence[str],
        k: int,
        *,
        method: SearchMethod = "hybrid",
        mask: Mask | None = None,
        exact: bool = False,
    ) -> list[DocumentHits | Fault]:
        """A query without a known word has no hits."""
        allowed = None if mask is None else mask[self._collection.owners]
        return [
            self._hits(query, unknown, k, allowed, exact)
            for query, unknown in self._parsed(queries, method)
        ]

    def like(
        self,
        ids: Sequence[str],
        k: int,
        *,
        method: SearchMethod = "hybrid",
        mask: Mask | None = None,
        exact: bool = False,
    ) -> list[DocumentHits | Fault]:
        """As a search for each document's text, without the document itself."""
        answers: list[DocumentHits | Fault] = []
        owners = self._collection.owners
        for id in ids:
            try:
                row = self.row_of(id)
            except NotFoundError as error:
                answers.append(error.with_traceback(None))
                continue
            own = slice(*self._collection.first_passages[row : row + 2])
            ((query, _),) = self._parsed([self.text(row)[:_LIKE_LENGTH]], method)
            allowed = np.ones(len(owners), np.bool_) if mask is None else mask[owners]
            allowed[own] = False
            if query.word_scores is not None:
                query.word_scores[own] = 0  # or all others would be measured against it
            answers.append(self._hits(query, [], k, allowed, exact))
        return answers

    def _parsed(self, texts: Sequence[str], method: str) -> Iterator[tuple[ParsedQuery, list[str]]]:
        """Each text's query, and those of its words that no document has."""
        if method not in _METHODS:
            raise BadInputError(f"the method must be one of {', '.join(_METHODS)}, not {method!r}")
        collection = self._collection
        for text in texts:
            check_cancelled()
            counted = self.analyzer.count([text])
            terms = collection.terms.find(counted.terms)
            vector, word_scores, share = None, None, 1.0
            if method != "words" and (vectors := collection.vectors_of(counted)).any():
                vector = vectors[0]
            if method != "vectors" and len(known := np.flatnonzero(terms >= 0)):
                index, counts = collection.inverted_index, counted.counts.toarray()[0]
                weights = bm25.query_weights(index, terms[known], counts[known])
                word_scores = bm25.scores(index, terms[known], weights)
                has_vector = collection.terms_with_vectors.find(counted.terms)[known] >= 0
                share = float(weights[has_vector].sum() / weights.sum())
            is_stop_word = np.diff(counted.word_terms.indptr) == 0
            is_unknown = (counted.word_terms @ (terms >= 0) == 0) & ~is_stop_word
            unknown = [counted.split.keys[place] for place in np.flatnonzero(is_unknown)]
            yield ParsedQuery(vector, word_scores, share), unknown

    def _hits(
        self, query: ParsedQuery, unknown: list[str], k: int, allowed: Mask | None, exact: bool
    ) -> DocumentHits:
        hits: Iterable[DocumentHit] = ()
        if query.vector is not None or query.word_scores is not None:
            passages, scores = self._ranker.best(query, k, allowed, exact)
            hits = map(self._hit, passages.tolist(), scores.tolist())
        return DocumentHits(hits, version=self._version, space=self._space, unknown=unknown)

    def _hit(self, passage: int, score: float) -> DocumentHit:
        collection = self._collection
        row = collection.owners[passage]
        first = int(collection.first_passages[row])
        text, start = collection.text_of(passage, passage + 1), collection.text_of(first, passage)
        return DocumentHit(collection.ids[row], score, text, passage - first, len(start))
