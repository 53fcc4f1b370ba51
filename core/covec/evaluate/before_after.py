"""A few of the same queries or histories, as two versions answer them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from covec.contract.answers import Prediction, only
from covec.evaluate.drift import frequent_shared_words
from covec.evaluate.sequences import histories_of
from covec.evaluate.testsets import TestSet
from covec.model.model import Model, documents_of

T = TypeVar("T")

_CASES = 5
_HITS = 5
_HISTORY_SHOWN = 3  # its latest items
_POPULAR_ITEMS = 200
_OPENING = 70  # characters


@dataclass(frozen=True)
class Case:
    query: str | None
    history: list[str]  # its end
    omitted: int  # earlier items of the history
    before: list[str]  # the ids of the hits
    after: list[str]


def opening(text: str) -> str:
    """A document's first words, by which people know it. A title is its first line."""
    line = " ".join(text[: 10 * _OPENING].lstrip("# \t\r\n").partition("\n")[0].split())
    if len(line) <= _OPENING:
        return line
    return f"{line[:_OPENING].rpartition(' ')[0] or line[:_OPENING]} …"


def _spread(values: Sequence[T]) -> Sequence[T]:
    """Evenly, and not those that changed most: the reader takes them for typical."""
    return values[:: max(1, len(values) // _CASES)][:_CASES]


def search_cases(old: Model, new: Model, tests: list[TestSet]) -> list[Case]:
    """The queries of the test sets, or else the first words of some documents."""
    queries = [text for test in tests if test["kind"] == "search" for _, text, _ in test["rows"]]
    if not queries:
        documents = documents_of(old)
        queries = [opening(documents.text(row)) for row in _spread(range(len(documents)))]

    def ids(model: Model, query: str) -> list[str]:
        return [hit.id for hit in only(model.search_batch([query], _HITS))]

    return [Case(text, [], 0, ids(old, text), ids(new, text)) for text in _spread(queries)]


def history_cases(old: Model, new: Model, tests: list[TestSet]) -> list[Case]:
    """The histories of the test sets, or else popular items, each by itself."""
    asked = [
        (history.items, "splits" in test)
        for test in tests
        if test["kind"] == "sequences"
        for history in histories_of(test)
    ] or [([item], False) for item in frequent_shared_words(old, new, _POPULAR_ITEMS)]

    def ids(model: Model, history: list[str], is_later: bool) -> list[str]:
        [hits] = model.predict_batch([history], _HITS, horizon="later" if is_later else "next")
        return [hit.word for hit in hits] if isinstance(hits, Prediction) else []

    return [
        Case(
            None,
            history[-_HISTORY_SHOWN:],
            max(0, len(history) - _HISTORY_SHOWN),
            ids(old, history, is_later),
            ids(new, history, is_later),
        )
        for history, is_later in _spread(asked)
    ]
