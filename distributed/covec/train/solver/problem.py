"""What every fitting task needs to know, and the terms that a worker derives from it."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from covec.model.objective import EARLIER, UnseenTerms, objective_of
from covec.settings.training import Fitting
from covec.store.arrays import ArrayRef, read_array, write_bare
from covec.store.counts import Counts
from covec.store.files import Store, unique_name
from covec.store.versions import Version
from covec.train.cluster.cache import cache_of
from covec.train.cluster.memory import Allowance
from covec.train.cluster.tasks import Runner
from covec.train.solver.bands import shares_of

WORDS, CONTEXTS = 0, 1

LARGE_CELLS = 5_000_000  # fewer are solved whole, which takes a few seconds at most
HEAD_HALVES = 8
_HEAD_SHARE, _MOST_HEAD_WORDS = 1 / 5, 32_768
_LEAST_HEAD_COUNTS = 0.5  # the share of all counts that lets the head stand for the rest
_LEAST_HEAD_WORDS = 8  # for each dimension
_STALENESS = 0.02  # by this share, on average, a word's counts grow before it is solved again


def stored_as(is_sided: bool) -> list[tuple[int, str, str]]:
    """For each V rows of the factors in turn: their side, and a version's names for them."""
    earlier = [(CONTEXTS, *EARLIER)] if is_sided else []
    return [(WORDS, "W", "b"), (CONTEXTS, "C", "b_context"), *earlier]


class Margins(NamedTuple):
    sums: tuple[NDArray[Any], ...]  # by side
    terms: tuple[UnseenTerms, ...]  # by side
    present: tuple[NDArray[np.bool_], ...]  # by side: whether the word has any pair


def margins_of(
    settings: Fitting, sums: tuple[NDArray[Any], ...], is_sided: bool, size: int | None = None
) -> Margins:
    """With a `size`, the terms are those of the first words alone."""
    present = sums[WORDS] + sums[CONTEXTS] > 0
    exact = (objective_of(settings).terms(side, side) for side in sums)
    # With no weight, a word that has no pairs takes no part.
    terms = [UnseenTerms(*np.array([(p * present)[:size], o[:size]], np.float32)) for p, o in exact]
    present = present[:size]
    if not is_sided:
        return Margins(sums, tuple(terms), (present, present))
    twice = UnseenTerms(*(np.tile(values, 2) for values in terms[CONTEXTS]))
    return Margins(sums, (terms[WORDS], twice), (present, np.tile(present, 2)))


@dataclass(frozen=True)
class Plan:
    name: str  # of this attempt's caches
    settings: Fitting  # resolved
    sums: tuple[ArrayRef, ArrayRef]
    size: int  # the words that take part: all, or while it is fitted the head's
    cells: int
    allowance: Allowance
    is_sided: bool = False
    is_warm: bool = False
    head: int = 0  # the commonest words, which are fitted to each other first
    samples_curvature: bool = False
    touched: ArrayRef | None = None  # bool (V,): the words that are solved, if not all are

    @property
    def dim(self) -> int:
        return self.settings.dim

    @property
    def ridge(self) -> float:
        return self.settings.ridge or 0.0

    @property
    def is_large(self) -> bool:
        return self.cells >= LARGE_CELLS

    @property
    def is_of_head(self) -> bool:
        return self.size == self.head

    @property
    def starts_near(self) -> bool:
        return bool(self.head) or (self.is_warm and self.is_large)

    def side(self, half: int) -> int:
        """What this half-sweep solves. In few sweeps, the reported side gains by going last."""
        return (half + self.starts_near) % 2

    def parts(self, side: int) -> int:
        """How many rows the side has for each word."""
        return 2 if self.is_sided and side == CONTEXTS else 1

    def read_margins(self, store: Store) -> Margins:
        sums = tuple(read_array(store, side) for side in self.sums)
        return margins_of(self.settings, sums, self.is_sided, self.size)

    def margins(self, store: Store) -> Margins:
        return cache_of(self.name).latest("margins", self.size, lambda: self.read_margins(store))


def least_head(words: int, dim: int) -> float:
    return max(min(words * _HEAD_SHARE, _MOST_HEAD_WORDS), _LEAST_HEAD_WORDS * dim)


def _head(counts: Counts, sums: NDArray[np.float64], dim: int) -> int:
    wanted = least_head(counts.size, dim)
    head = next((block.stop for block in counts.blocks if block.stop >= wanted), counts.size)
    stands_for_all = sums[:head].sum() >= _LEAST_HEAD_COUNTS * sums.sum()
    return head if stands_for_all and head < counts.size else 0


class Parent(NamedTuple):
    version: Version
    ids: NDArray[np.intp]  # each word's there, or -1


def parent_of(counts: Counts, version: Version) -> Parent:
    old_ids = dict(zip(version.read("words").tolist(), itertools.count()))
    words = read_array(version.store, counts.words).tolist()
    return Parent(version, np.fromiter(map(old_ids.get, words, itertools.repeat(-1)), np.intp))


def _touched(counts: Counts, parent: Version, ids: NDArray[np.intp]) -> NDArray[np.bool_] | None:
    """A word is solved with a chance that grows with its counts' change, so none stays behind."""
    old = parent.find_counts()
    # Where text was also dropped, a word's sum may stay as it was while its contexts change.
    if old is None or not set(old.sources) <= set(counts.sources) or counts.size < parent.size:
        return None
    if parent.description.training.rank != parent.dim:
        return None
    sums = np.add(*counts.marginals(parent.store))
    change = np.abs(sums - (parent.read("row_sums") + parent.read("column_sums"))[ids])
    chance = np.random.default_rng(parent.number).random(len(sums))
    return (ids < 0) | (change > chance * _STALENESS * sums)


def plan_fit(runner: Runner, counts: Counts, fitting: Fitting, parent: Parent | None) -> Plan:
    store, sums = runner.store, (counts.row_sums, counts.column_sums)

    def shared(values: NDArray[Any]) -> ArrayRef:
        return write_bare(store, f"{runner.scratch}/{unique_name()}", values)

    word_sums, head, touched = counts.marginals(store)[WORDS], 0, None
    if counts.is_sided:
        sums = (mean := shared(word_sums), mean)
    is_large = counts.cells >= LARGE_CELLS
    if is_large and parent is None:
        head = _head(counts, word_sums, fitting.dim)
    elif is_large and parent and fitting.tolerance is None:
        touched = _touched(counts, *parent)
    starts_near = bool(head) or (is_large and parent is not None)
    settings, usual = (
        each.resolved(counts.smallest, word_sums.sum(), counts.method, starts_near)
        for each in (fitting, replace(fitting, ridge=None))
    )
    # The ridge bounds a step in a direction that a sample misses. With much less, steps overshoot.
    is_held = (settings.ridge or 0) >= (usual.ridge or 0) / 2
    largest = max(band.cells for side in shares_of(counts) for share in side for band in share)
    return Plan(
        name=unique_name(),
        settings=settings,
        sums=sums,
        size=counts.size,
        cells=counts.cells,
        allowance=runner.budget.fitting_cache(
            counts.size, fitting, largest, counts.is_sided, is_large
        ),
        is_sided=counts.is_sided,
        is_warm=parent is not None,
        head=head,
        samples_curvature=is_large and is_held,
        touched=None if touched is None else shared(touched),
    )
