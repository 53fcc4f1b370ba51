"""Connects `Model` to a version of documents: its searches, and its vocabulary of stems.

`covec.model.documents` is imported on first use, as it needs SciPy, which is slow to import.
"""

from collections.abc import Iterable
from typing import Any, NoReturn

from covec.contract.answers import DocumentHits, Fault, Like, SearchMethod
from covec.contract.arguments import search_queries, valid, with_faults
from covec.contract.errors import BadInputError
from covec.contract.scope import Scope
from covec.model.filters import Selector
from covec.model.lazy import lazy
from covec.model.tables import Tables
from covec.model.vocabulary import Vocabulary


def _no_counts() -> NoReturn:
    raise BadInputError("documents have no counts; leave out the minimum count")


class DocumentTables(Tables):
    @lazy
    def vocabulary(self) -> Vocabulary:
        from covec.model.documents.collection import analyzer_of

        words, analyzer = self.version.read("words").tolist(), analyzer_of(self.version)
        return Vocabulary(words, analyzer.tokenizer, stem=analyzer.term)


class DocumentQueries:
    def __init__(self, tables: Tables) -> None:
        from covec.model.documents import DocumentSearcher

        self.searcher = DocumentSearcher(tables)
        self._selector = Selector(tables.version.store, self.searcher.mask_of, _no_counts)

    def search(
        self, queries: Iterable[str | Like], scope: Scope, method: SearchMethod
    ) -> list[DocumentHits | Fault]:
        checked, allowed = search_queries(queries), self._selector.select(scope).allowed
        mask = None if allowed is None else allowed.mask[:-1]
        texts = [query for query in checked if isinstance(query, str)]
        ids = [str(query.id) for query in checked if isinstance(query, Like)]
        options: dict[str, Any] = {"method": method, "mask": mask, "exact": scope.exact}
        by_text = iter(self.searcher.search(texts, scope.k, **options) if texts else ())
        by_id = iter(self.searcher.like(ids, scope.k, **options) if ids else ())
        answers = (next(by_text if isinstance(each, str) else by_id) for each in valid(checked))
        return list(with_faults(checked, answers))
