"""One version of a store, and every query that it answers."""

from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
from numpy.typing import NDArray

from covec.contract.answers import (
    DocumentHits,
    Embedding,
    Fault,
    Hits,
    Horizon,
    Inference,
    Like,
    Lookup,
    Method,
    Pooling,
    Prediction,
    SearchMethod,
    only,
)
from covec.contract.arguments import (
    Key,
    is_key,
    key_of,
    listed,
    listed_texts,
    require_choice,
    single_search,
    valid,
    with_faults,
)
from covec.contract.errors import SpaceMismatchError
from covec.contract.histories import History, checked_histories, checked_history
from covec.contract.scope import DEFAULT_K, Filters, Scope, showing_filters
from covec.model import interop
from covec.model.document_queries import DocumentQueries, DocumentTables
from covec.model.exact import Matrix
from covec.model.filters import Selection, Selector, word_selector
from covec.model.inference import Inferrer, can_infer
from covec.model.info import describe
from covec.model.items.catalog import Catalog
from covec.model.lazy import lazy
from covec.model.lookups import look_up
from covec.model.pooling import Pooler, TokenWeight
from covec.model.predicting import Predictor, Ranks
from covec.model.search import Query, Searcher
from covec.model.series import embedded
from covec.model.tables import Tables
from covec.model.vocabulary import MISSING, Vocabulary
from covec.model.words import WordList
from covec.settings.declaring import Location
from covec.settings.searching import Searching
from covec.store.documents import has_documents
from covec.store.files import Store
from covec.store.versions import Version, open_target, open_version

if TYPE_CHECKING:
    from gensim.models import KeyedVectors
    from scipy.sparse import csr_array

    from covec.model.documents import DocumentSearcher


@showing_filters
class Model:
    """The vectors of one version, and its queries. Safe to query from many threads.

    Arrays load on first use. `vectors` reports W ("word") or W + C ("sum") in place of the
    version's own choice; `mapped` shares the arrays between processes through a local cache.
    `recall` chooses the search indexes: those that were tuned to that target.
    """

    def __init__(
        self,
        version: Version,
        *,
        vectors: Literal["word", "sum"] | None = None,
        mapped: bool = False,
        recall: float = Searching.recall,
    ) -> None:
        tables_type = DocumentTables if has_documents(version) else Tables
        self._tables = tables_type(version, vectors, mapped, recall)
        self.version, self.dim = version.number, version.dim
        self.space = self._tables.reported.space
        self._searcher = Searcher(self._tables, self.space)
        self._predictor = Predictor(self._tables, self._searcher)
        self._pooler = Pooler(self._tables, self.space)
        self._words = WordList()

    @classmethod
    def open(
        cls, store: Location, version: int | None = None, *, recall: float = Searching.recall
    ) -> "Model":
        """The store's current version, or the given one."""
        found = open_target(store) if version is None else open_version(Store(store), version)
        return cls(found, recall=recall)

    def __repr__(self) -> str:
        store = self._tables.version.store
        return f"<Model {store}@{self.version}: {len(self)} words, {self.dim} dimensions>"

    def __reduce__(self) -> tuple[Any, ...]:
        version, reported = self._tables.version, self._tables.reported
        vectors = None if reported.is_stored else reported.kind
        return _reopened, (
            version.store.url,
            version.number,
            self.space,
            vectors,
            self._tables.recall,
        )

    def __len__(self) -> int:
        return self._tables.version.size

    def __contains__(self, word: object) -> bool:
        return is_key(word) and self._tables.vocabulary.find(key_of(word)) != MISSING

    @property
    def words(self) -> list[str]:
        """The vocabulary. It is a copy, so changing it does not change the model."""
        words = self._words
        if words.is_changed or not words:
            words = self._words = WordList(self._tables.vocabulary.words)
        return words

    @property
    def vectors(self) -> Matrix:
        """A read-only (words, dim) array, in the order of `words`."""
        return self._tables.vectors.view()  # whose shape and flags are its own

    @property
    def counts(self) -> NDArray[np.int64]:
        """Each word's occurrences in the corpus; zeros where the version has no frequencies."""
        return self._tables.counts.view()

    def warm(self, *, read_only: bool = False) -> None:
        """Load and verify all that queries need, and build any search index that is absent.

        With `read_only` a new index goes to the local cache, and never to the store.
        """
        tables = self._tables
        if has_documents(tables.version):  # whose terms are seldom searched, and need no index
            self._documents.searcher.warm(read_only=read_only)
            return
        _ = tables.vocabulary, tables.counts, tables.vectors, tables.cosine, tables.titles
        tables.vocabulary.warm()
        self._pooler.warm()
        self._predictor.warm()
        if tables.has_spelling:
            _ = tables.spelling
        if can_infer(tables):
            _ = self._inferrer
        for name in tables.space_names:
            tables.space(name)
            tables.index(name, build=True, read_only=read_only)

    def lookup(self, words: Iterable[Key], *, unit: bool = False, spelling: bool = False) -> Lookup:
        """The words' vectors. With `spelling`, an unknown word gets one from its n-grams."""
        return look_up(self._tables, listed(words, "words"), unit, spelling)

    def neighbors(
        self,
        query: Query,
        k: int = DEFAULT_K,
        *,
        negative: Sequence[Key] = (),
        spelling: bool = False,
        **filters: Unpack[Filters],
    ) -> Hits:
        """The words nearest by cosine to a word, several words or a vector, less `negative`."""
        selection = self._select(k, filters)
        return only(self._searcher.neighbors([query], [negative], selection, spelling))

    def neighbors_batch(
        self,
        queries: Iterable[Query],
        k: int = DEFAULT_K,
        *,
        negatives: Iterable[Sequence[Key]] | None = None,
        spelling: bool = False,
        **filters: Unpack[Filters],
    ) -> list[Hits | Fault]:
        """`neighbors` for each query, in order, with an error in place of each that fails."""
        selection, queries = self._select(k, filters), listed(queries, "queries")
        negatives = [()] * len(queries) if negatives is None else listed(negatives, "negatives")
        return self._searcher.neighbors(queries, negatives, selection, spelling)

    def analogy(
        self,
        a: Key,
        b: Key,
        c: Key,
        k: int = DEFAULT_K,
        *,
        method: Method = "3cosadd",
        spelling: bool = False,
        **filters: Unpack[Filters],
    ) -> Hits:
        """The best answers to a : b :: c : ?, never a, b or c themselves."""
        return only(self.analogy_batch([(a, b, c)], k, method=method, spelling=spelling, **filters))

    def analogy_batch(
        self,
        triples: Iterable[Sequence[Key]],
        k: int = DEFAULT_K,
        *,
        method: Method = "3cosadd",
        spelling: bool = False,
        **filters: Unpack[Filters],
    ) -> list[Hits | Fault]:
        """`analogy` for each (a, b, c), in order, with an error in place of each that fails."""
        return self._searcher.analogies(triples, method, self._select(k, filters), spelling)

    def predict(
        self,
        history: History,
        k: int = DEFAULT_K,
        *,
        keep_seen: bool = False,
        horizon: Horizon = "next",
        explain: bool = False,
        **filters: Unpack[Filters],
    ) -> Prediction:
        """The likeliest items after a history: the very next one, or those of the coming weeks.

        A history is oldest first, and may give weights, as {item: weight} or as pairs. Unknown
        items are skipped and listed. If none is known, the hits are the most popular.
        """
        require_choice(horizon, Horizon, "horizon")
        histories, selection = [checked_history(history)], self._select(k, filters)
        return only(
            self._predictor.predict(
                histories, selection, keep_seen=keep_seen, horizon=horizon, explain=explain
            )
        )

    def predict_batch(
        self,
        histories: Iterable[History],
        k: int = DEFAULT_K,
        *,
        excludes: Iterable[Iterable[Key]] | None = None,
        keep_seen: bool = False,
        horizon: Horizon = "next",
        explain: bool = False,
        **filters: Unpack[Filters],
    ) -> list[Prediction | Fault]:
        """`predict` for each history, in order, with an error in place of each that fails.

        `excludes` has a list for each history, of items to leave out of its hits alone.
        """
        require_choice(horizon, Horizon, "horizon")
        selection, checked = self._select(k, filters), checked_histories(histories, excludes)
        answers = self._predictor.predict(
            valid(checked), selection, keep_seen=keep_seen, horizon=horizon, explain=explain
        )
        return list(with_faults(checked, answers))

    def search(
        self,
        query: str | None = None,
        k: int = DEFAULT_K,
        *,
        like: Key | None = None,
        method: SearchMethod = "hybrid",
        **filters: Unpack[Filters],
    ) -> DocumentHits:
        """The documents that best match a text, or that are most `like` the one with this id."""
        return only(self.search_batch([single_search(query, like)], k, method=method, **filters))

    def search_batch(
        self,
        queries: Iterable[str | Like],
        k: int = DEFAULT_K,
        *,
        method: SearchMethod = "hybrid",
        **filters: Unpack[Filters],
    ) -> list[DocumentHits | Fault]:
        """`search` for each text or `Like(id)`, in order, with an error for each that fails."""
        require_choice(method, SearchMethod, "method")
        scope = Scope.of(k, filters)
        return self._documents.search(queries, scope, method)

    def similarity(self, a: Key, b: Key, *, spelling: bool = False) -> float:
        """The cosine of two words."""
        return only(self.similarity_batch([(a, b)], spelling=spelling))

    def similarity_batch(
        self, pairs: Iterable[Sequence[Key]], *, spelling: bool = False
    ) -> list[float | Fault]:
        """`similarity` for each pair, in order, with an error in place of each that fails."""
        return self._searcher.similarities(pairs, spelling)

    def embed(
        self, texts: Iterable[str | None], *, pooling: Pooling = "mean", spelling: bool = False
    ) -> Embedding:
        """A vector for each text, in order. A null counts as an empty text.

        "mean" averages the vectors of its tokens. "weighted" is much better for comparing texts,
        has length one, and always uses spelling where the version has it. A version of documents
        gives its search vectors, whatever the pooling.
        """
        require_choice(pooling, Pooling, "pooling")
        checked = listed_texts(texts, "texts")
        if has_documents(self._tables.version):
            return self._documents.searcher.embed(checked)
        return self._pooler.embed(checked, pooling, spelling)

    def embed_series(self, texts: Any, *, pooling: Pooling = "mean", spelling: bool = False) -> Any:
        """A pandas or Dask series of texts as one of vectors, with the same index.

        A Dask series stays lazy, and each worker opens this version from the store.
        """
        return embedded(texts, partial(self.embed, pooling=pooling, spelling=spelling))

    def infer(self, word: Key, sentences: Iterable[str]) -> Inference:
        """A vector for a word from sentences that use it, and from its spelling if it can."""
        return self._inferrer.infer(key_of(word), listed_texts(sentences, "sentences"), self.space)

    def suggest(self, word: Key) -> list[str]:
        """Up to three words of the vocabulary that are spelled nearly like this one."""
        return self._tables.vocabulary.suggest(key_of(word))

    def info(self) -> dict[str, Any]:
        """What the version holds and how it was made, as plain JSON values."""
        documents = self._documents.searcher.info() if has_documents(self._tables.version) else None
        return describe(self._tables, self.space, documents)

    def to_gensim(self) -> "KeyedVectors":
        """A copy of the vectors and frequencies as gensim's `KeyedVectors`."""
        return interop.keyed_vectors(self._tables)

    def cooccurrence(self) -> "csr_array":
        """The counts that the version was fitted to, with rows and columns as in `words`."""
        return interop.sparse_counts(self._tables)

    def _select(self, k: int, filters: Filters) -> Selection:
        return self._selector.select(Scope.of(k, filters))

    @lazy
    def _selector(self) -> Selector:
        return word_selector(self._tables)

    @lazy
    def _documents(self) -> DocumentQueries:
        return DocumentQueries(self._tables)

    @lazy
    def _inferrer(self) -> Inferrer:
        return Inferrer(self._tables)


@lru_cache(maxsize=1)  # so that a worker's tasks share the arrays
def _reopened(
    store: str, number: int, space: str, vectors: Literal["word", "sum"] | None, recall: float
) -> Model:
    model = Model(open_version(Store(store), number), vectors=vectors, recall=recall)
    if model.space != space:
        raise SpaceMismatchError(f"{store} has been replaced since it was opened; open it again")
    return model


def token_weights(
    model: Model, text: str, pooling: Pooling = "weighted", *, spelling: bool = False
) -> list[TokenWeight]:
    """What each token of a text contributes to `model.embed`, in the text's order."""
    return model._pooler.weigh(text, pooling, spelling)


def vocabulary_of(model: Model) -> Vocabulary:
    """For covec's own layers above the model, which must not change it."""
    return model._tables.vocabulary


def next_item_ranks(model: Model, sequences: list[list[str]], *, keep_seen: bool = False) -> Ranks:
    """Where `model.predict` would put each sequence's last item, given the rest."""
    return model._predictor.ranks(sequences, keep_seen)


def catalog_of(model: Model) -> Catalog:
    return model._tables.catalog


def documents_of(model: Model) -> "DocumentSearcher":
    return model._documents.searcher


def searcher_of(model: Model) -> Searcher:
    return model._searcher


def version_of(model: Model) -> Version:
    return model._tables.version
