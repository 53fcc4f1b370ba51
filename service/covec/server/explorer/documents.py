"""A document model's hits with their matching words marked, and its documents by id."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import get_args

import numpy as np
import regex

from covec.contract.answers import DocumentHit, SearchMethod
from covec.evaluate.before_after import opening
from covec.model.documents.terms import Analyzer
from covec.model.model import Model, documents_of
from covec.server.explorer.lexicon import COMPLETIONS, Entry

HITS = 10  # of each method
_EXCERPT = 320  # characters of a passage
_LEAD = 60  # of those, before the first match
_LONGEST_TEXT = 5000  # characters of a document that are shown
_WORD = regex.compile(r"\w+(?:['’.]\w+)*")

Span = tuple[int, int]


@dataclass(frozen=True)
class Question:
    query: str | None = None
    like: str | None = None
    among_sets: list[str] = field(default_factory=list)
    exclude_sets: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class MarkedHit:
    id: str
    label: str | None  # from --labels
    score: float
    parts: list[str]  # of its passage: plain text and matching words in turn


@dataclass(frozen=True)
class Ranking:
    method: SearchMethod
    hits: list[MarkedHit]


@dataclass(frozen=True)
class Rankings:
    rankings: list[Ranking]
    unknown: list[str]  # the query's words that no document has
    text: str | None  # the start of the document that the hits are like


def _matches(passage: str, terms: set[str], analyzer: Analyzer) -> Iterator[Span]:
    for word in _WORD.finditer(passage):
        own = analyzer.terms(word[0])
        if shared := sorted(terms.intersection(own), key=len, reverse=True):
            # A run of Chinese holds many terms, of which only some match.
            parts = regex.finditer("(?i)" + "|".join(map(regex.escape, shared)), word[0])
            spans = [(word.start() + part.start(), word.start() + part.end()) for part in parts]
            yield from spans if len(own) > 1 and spans else [word.span()]


def _window(passage: str, matches: list[Span]) -> Span:
    """The excerpt with the most matches, cut between words where there are spaces."""
    starts = np.array([start for start, _ in matches] or [0])
    within = starts.searchsorted(starts + _EXCERPT - _LEAD) - np.arange(len(starts))
    first = int(starts[within.argmax()])
    start = max(0, min(first - _LEAD, len(passage) - _EXCERPT))
    stop = start + _EXCERPT
    if start:
        start = passage.find(" ", start, min(first, start + _LEAD)) + 1 or start
    if stop < len(passage) and (space := passage.rfind(" ", stop - _LEAD, stop)) > 0:
        stop = space
    return start, min(stop, len(passage))


def marked_excerpt(passage: str, terms: set[str], analyzer: Analyzer) -> list[str]:
    """Plain text and matching words in turn, beginning and ending with plain text."""
    matches = list(_matches(passage, terms, analyzer))
    start, stop = _window(passage, matches)
    cuts = [at for span in matches if start <= span[0] and span[1] <= stop for at in span]
    parts = [passage[a:b] for a, b in zip([start, *cuts], [*cuts, stop], strict=True)]
    parts[0] = "… " * (start > 0) + parts[0]
    parts[-1] += "\N{NO-BREAK SPACE}…" * (stop < len(passage))
    return parts


class DocumentLexicon:
    """What `Lexicon` is for words. A document without a label goes by its first words."""

    has_labels = True

    def __init__(self, model: Model, labels: Mapping[str, str]) -> None:
        self._documents, self._labels = documents_of(model), labels

    def __len__(self) -> int:
        return len(self._documents)

    def label(self, id: str) -> str | None:
        return self._labels.get(id) or opening(self._documents.text(self._documents.row_of(id)))

    def entries(self, ids: list[str]) -> list[Entry]:
        found = zip(ids, self._documents.rows(ids).tolist(), strict=True)
        return [Entry(id, self.label(id)) for id, row in found if row >= 0]

    def examples(self, count: int) -> list[Entry]:
        rows = np.unique(np.linspace(0, len(self) - 1, count).astype(int))
        return self.entries(self._documents.ids[rows].tolist())

    def complete(self, typed: str) -> list[Entry]:
        """The document with this id, and then the hits of a search."""
        [hits] = self._documents.search([typed], COMPLETIONS)
        ids = [hit.id for hit in hits if hit.id != typed] if isinstance(hits, list) else []
        found = (Entry(id, self.label(id), by_label=True) for id in ids)
        return [*self.entries([typed]), *found][:COMPLETIONS]


def rankings(model: Model, question: Question, labels: Mapping[str, str]) -> Rankings:
    """The hits of each method. Only a query's words are marked: a whole document has too many."""
    documents, query, like = documents_of(model), question.query, question.like
    terms = set(documents.analyzer.terms(query or ""))

    def marked(hit: DocumentHit) -> MarkedHit:
        parts = marked_excerpt(hit.text, terms, documents.analyzer)
        return MarkedHit(hit.id, labels.get(hit.id), hit.score, parts)

    among, without = question.among_sets, question.exclude_sets
    found = {
        method: model.search(
            query, HITS, like=like, method=method, among_set=among, exclude_set=without
        )
        for method in get_args(SearchMethod)
    }
    text = documents.text(documents.row_of(like)) if like else None
    if text and len(text) > _LONGEST_TEXT:
        text = f"{text[:_LONGEST_TEXT]} …"
    ranked = [Ranking(method, list(map(marked, hits))) for method, hits in found.items()]
    return Rankings(ranked, list(found["hybrid"].unknown), text)
