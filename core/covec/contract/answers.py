"""What queries return, from a `Model` and from a `Client` alike."""

import copy
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING, Literal, TypeVar

from covec.contract.errors import BadInputError, UnknownWordError

if TYPE_CHECKING:  # `covec --help` imports this module, and must not wait for NumPy
    import numpy as np
    from numpy.typing import NDArray

T = TypeVar("T")

Method = Literal["3cosadd", "3cosmul", "gauge-free"]
Pooling = Literal["mean", "weighted"]
Horizon = Literal["next", "later"]
SearchMethod = Literal["hybrid", "vectors", "words"]
Fault = UnknownWordError | BadInputError  # in a batch, takes the place of a failed query's answer


def only(outcomes: Sequence[T | Fault]) -> T:
    """The answer of a batch of one query. If that failed, its error is raised."""
    if isinstance(outcome := outcomes[0], Fault):
        raise copy.copy(outcome)  # a copy, or its traceback would form a cycle with this frame
    return outcome


@dataclass(frozen=True, slots=True)
class Hit:
    word: str
    score: float  # higher is better
    count: int  # occurrences in the corpus; 0 where the version has no frequencies
    defect: float | None = None  # gauge-free analogies only
    title: str | None = None  # from the version's catalogue, if it has one for this item
    # With `explain`: items of the history, the most influential first.
    because: tuple[str, ...] = ()


_HIT_SLOTS = [getattr(Hit, name).__set__ for name in Hit.__slots__]


def hits_from(
    words: Sequence[str],
    scores: Iterable[float],
    counts: Iterable[int],
    defects: Iterable[float | None] = repeat(None),
    titles: Iterable[str | None] = repeat(None),
    reasons: Iterable[tuple[str, ...]] = repeat(()),
) -> list[Hit]:
    """The same as `list(map(Hit, ...))`, which would take a third of a search's time. This is
    four times as fast, since it fills each field in one pass and runs no `__init__`."""
    hits = list(map(object.__new__, repeat(Hit, len(words))))
    columns = words, scores, counts, defects, titles, reasons
    for fill, column in zip(_HIT_SLOTS, columns, strict=True):
        deque(map(fill, hits, column), 0)
    return hits


class Hits(list[Hit]):
    """The hits of one search, best first."""

    def __init__(
        self,
        hits: Iterable[Hit],
        *,
        version: int,
        space: str,
        keys: Iterable[str] = (),
        spelled: Iterable[str] = (),
    ) -> None:
        super().__init__(hits)
        self.version = version
        self.space = space
        self.keys = list(keys)  # what each word of the query matched, in the query's order
        self.spelled = list(spelled)  # the unknown words whose vectors came from spelling


class Prediction(Hits):
    """The likeliest next items after one history."""

    def __init__(
        self,
        hits: Iterable[Hit],
        *,
        version: int,
        space: str,
        keys: Iterable[str] = (),
        unknown: Iterable[str] = (),
        popular: bool = False,
    ) -> None:
        super().__init__(hits, version=version, space=space, keys=keys)
        self.unknown = list(unknown)  # the items that were skipped
        self.popular = popular  # no item was known, so the hits are the most popular ones


@dataclass(frozen=True)
class Like:
    """A query of `search_batch` for the documents that are most like the one with this id."""

    id: str | int


@dataclass(frozen=True, slots=True)
class DocumentHit:
    id: str
    score: float  # higher is better
    text: str  # the document's best passage, which for a short one is all of it
    passage: int = 0  # that passage's number in the document, from 0
    start: int = 0  # and its offset in the document's text, in characters


class DocumentHits(list[DocumentHit]):
    """The documents that one search found, best first."""

    def __init__(
        self, hits: Iterable[DocumentHit], *, version: int, space: str, unknown: Iterable[str] = ()
    ) -> None:
        super().__init__(hits)
        self.version = version
        self.space = space
        self.unknown = list(unknown)  # the query's words that no document has


@dataclass(frozen=True, eq=False)
class Lookup:
    vectors: "NDArray[np.float32]"  # (words, dim); zeros for a miss
    found: "NDArray[np.bool_]"
    spelled: "NDArray[np.bool_]"  # true where an unknown word's vector came from its spelling
    keys: list[str | None]  # the vocabulary entry that each word matched
    version: int
    space: str


@dataclass(frozen=True, eq=False)
class Embedding:
    vectors: "NDArray[np.float32]"  # (texts, dim); zeros where no token has a vector
    found: "NDArray[np.bool_]"  # whether any token of the text is in the vocabulary
    tokens: "NDArray[np.int64]"  # tokens in each text
    known: "NDArray[np.int64]"  # those that are in the vocabulary
    spelled: "NDArray[np.int64]"  # unknown ones that were given a vector from their spelling
    version: int
    space: str


@dataclass(frozen=True, eq=False)
class Inference:
    vector: "NDArray[np.float32]"
    occurrences: int  # of the word in the sentences
    contexts: int  # distinct known words seen within its windows
    spelled: bool  # whether spelling contributed
    version: int
    space: str
