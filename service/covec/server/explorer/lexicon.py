"""A version's words or items and their titles, as people search for them."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from covec.formats.labels import labels_among
from covec.model.items.catalog import Catalog
from covec.model.lazy import lazy
from covec.model.vocabulary import MISSING, Vocabulary
from covec.server.explorer.text_search import Lines

COMPLETIONS = 8


@dataclass(frozen=True)
class Entry:
    word: str  # or the id of an item or a document
    label: str | None
    count: int = 0
    rank: int = 0  # by frequency, from 1
    is_new: bool = False  # in the catalogue, and without an event
    attributes: dict[str, list[str]] = field(default_factory=dict)  # its row of the catalogue
    by_label: bool = False  # whether a search matched its label
    by_spelling: bool = False  # whether it is spelled nearly like what was searched for


class Lexicon:
    def __init__(
        self,
        vocabulary: Vocabulary,
        counts: NDArray[np.int64],
        labels: Mapping[str, str],
        *,
        catalog: Catalog | None = None,
    ) -> None:
        """A model of items has a `catalog`, if only an empty one. Labels override its titles."""
        self._vocabulary, self._counts, self._catalog = vocabulary, counts, catalog
        self._stored_titles = catalog.titles if catalog else None
        self._by_rank = np.argsort(-counts, kind="stable")
        self._ranks = np.argsort(self._by_rank)
        self._labels = labels_among(labels, vocabulary.ids)

    def __len__(self) -> int:
        return len(self._counts)

    @property
    def has_labels(self) -> bool:
        return bool(self._labels or self._stored_titles)

    def label(self, word: str) -> str | None:
        if (label := self._labels.get(word)) or not self._stored_titles:
            return label
        return self._stored_titles[self._vocabulary.ids[word]] or None

    def entries(self, words: list[str]) -> list[Entry]:
        """Of those words that the version knows."""
        ids = self._vocabulary.find_all(words)
        return [self._entry(self._ranks[word_id]) for word_id in ids if word_id != MISSING]

    def complete(self, typed: str) -> list[Entry]:
        """The word itself, its matches with the frequent first, and then close spellings."""
        found: dict[str, Entry] = {}
        for entry in itertools.chain(self.entries([typed]), self._matches(typed)):
            found.setdefault(entry.word, entry)
            if len(found) == COMPLETIONS:
                break
        if found and self._catalog:  # an id that differs in a digit is simply another item
            return list(found.values())
        close = self.entries(self._vocabulary.suggest(typed))
        spelled_alike = {entry.word: entry for entry in close}
        others = [word for word in found if word not in spelled_alike]
        for word in others[COMPLETIONS - len(close) :]:
            del found[word]
        for word, entry in spelled_alike.items():
            found[word] = replace(found.get(word, entry), by_spelling=True)
        return list(found.values())

    def _ranked_words(self) -> Iterator[str]:
        return map(self._vocabulary.words.__getitem__, self._by_rank.tolist())

    # Lazy, so that the first view does not wait for them.

    @lazy
    def _words(self) -> Lines:
        return Lines(self._ranked_words(), keep_punctuation=True)

    @lazy
    def _titles(self) -> Lines:
        words = self._ranked_words() if self.has_labels else ()
        return Lines((self.label(word) or "" for word in words), keep_punctuation=False)

    def _matches(self, typed: str) -> Iterator[Entry]:
        for search, by_label in (
            (self._titles.equal_to, True),
            (self._words.starting_with, False),
            (self._titles.with_all_terms, True),
            (self._words.containing, False),
            (self._titles.with_close_terms, True),
        ):
            yield from (replace(self._entry(rank), by_label=by_label) for rank in search(typed))

    def _entry(self, rank: int) -> Entry:
        word_id = self._by_rank[rank]
        word = self._vocabulary.words[word_id]
        entry = Entry(word, self.label(word), int(self._counts[word_id]), int(rank) + 1)
        if not (catalog := self._catalog):
            return entry
        row = catalog.row(word_id)
        attributes = {column: row[column] for column in catalog.columns if column in row}
        return replace(entry, is_new=bool(catalog.is_new[word_id]), attributes=attributes)
