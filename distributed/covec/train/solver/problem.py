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
from covec.store.schedule import Schedule
from covec.store.versions import Version
from covec.train.cluster.cache import cache_of
from covec.train.cluster.memory import Allowance
from covec.train.cluster.tasks import Runner
from covec.train.solver.bands import partitions_of
from covec.train.solver.schedule import CountStatistics, schedule_for

WORDS, CONTEXTS = 0, 1


def stored_as(is_sided: bool) -> list[tuple[int, str, str]]:
    """For each V rows of the factors in turn: their side, and a version's names for them."""
    earlier = [(CONTEXTS, *EARLIER)] if is_sided else []
    return [(WORDS, "W", "b"), (CONTEXTS, "C", "b_context"), *earlier]


class Marginals(NamedTuple):
    sums: tuple[NDArray[Any], ...]  # by side
    terms: tuple[UnseenTerms, ...]  # by side
    present: tuple[NDArray[np.bool_], ...]  # by side: whether the word has any pair


def marginals_of(
    settings: Fitting, sums: tuple[NDArray[Any], ...], is_sided: bool, size: int | None = None
) -> Marginals:
    """With a `size`, the terms are those of the first words alone."""
    present = sums[WORDS] + sums[CONTEXTS] > 0
    exact = (objective_of(settings).terms(side, side) for side in sums)
    # With no weight, a word that has no pairs takes no part.
    terms = [UnseenTerms(*np.array([(p * present)[:size], o[:size]], np.float32)) for p, o in exact]
    present = present[:size]
    if not is_sided:
        return Marginals(sums, tuple(terms), (present, present))
    twice = UnseenTerms(*(np.tile(values, 2) for values in terms[CONTEXTS]))
    return Marginals(sums, (terms[WORDS], twice), (present, np.tile(present, 2)))


@dataclass(frozen=True)
class Problem:
    """The least-squares problem of a fit, and how it is to be solved."""

    name: str  # of this attempt's caches
    settings: Fitting  # resolved
    schedule: Schedule
    sums: tuple[ArrayRef, ArrayRef]
    size: int  # the words that take part: all, or while it is fitted the head's
    cells: int
    allowance: Allowance
    is_sided: bool = False
    touched: ArrayRef | None = None  # bool (V,): the words that are solved, if not all are

    @property
    def dim(self) -> int:
        return self.settings.dim

    @property
    def ridge(self) -> float:
        return self.settings.ridge or 0.0

    @property
    def is_exact(self) -> bool:
        return self.settings.solver == "exact"

    @property
    def is_of_head(self) -> bool:
        return self.size == self.schedule.head_words

    def of_head(self) -> "Problem":
        head = self.schedule.head_words
        return replace(self, name=f"{self.name}-head", size=head, schedule=self.schedule.of_head())

    def parts(self, side: int) -> int:
        """How many rows the side has for each word."""
        return 2 if self.is_sided and side == CONTEXTS else 1

    def read_marginals(self, store: Store) -> Marginals:
        sums = tuple(read_array(store, side) for side in self.sums)
        return marginals_of(self.settings, sums, self.is_sided, self.size)

    def marginals(self, store: Store) -> Marginals:
        return cache_of(self.name).latest(
            "marginals", self.size, lambda: self.read_marginals(store)
        )


class Parent(NamedTuple):
    version: Version
    ids: NDArray[np.intp]  # each word's there, or -1


def parent_of(counts: Counts, version: Version) -> Parent:
    old_ids = dict(zip(version.read("words").tolist(), itertools.count()))
    words = read_array(version.store, counts.words).tolist()
    return Parent(version, np.fromiter(map(old_ids.get, words, itertools.repeat(-1)), np.intp))


def _only_adds(counts: Counts, parent: Version) -> bool:
    """Where text was also dropped, a word's sum may stay as it was while its contexts change."""
    old = parent.find_counts()
    if old is None or not set(old.sources) <= set(counts.sources):
        return False
    if counts.size < np.count_nonzero(parent.read("counts")):  # a catalogue's new items have none
        return False
    return parent.description.training.rank == parent.dim


def _touched(counts: Counts, parent: Parent, staleness: float) -> NDArray[np.bool_]:
    """A word is solved with a chance that grows with its counts' change, so none stays behind."""
    version, ids = parent
    sums = np.add(*counts.marginals(version.store))
    change = np.abs(sums - (version.read("row_sums") + version.read("column_sums"))[ids])
    chance = np.random.default_rng(version.number).random(len(sums))
    return (ids < 0) | (change > chance * staleness * sums)


def _statistics(
    counts: Counts, sums: NDArray[np.float64], parent: Parent | None
) -> CountStatistics:
    total, ends = float(sums.sum()), [block.stop for block in counts.blocks]
    shares = sums.cumsum()[np.subtract(ends, 1)] / total
    return CountStatistics(
        words=counts.size,
        cells=counts.cells,
        total=total,
        counting=counts.method,
        head_shares=dict(zip(ends, shares.tolist(), strict=True)),
        has_parent=parent is not None,
        only_adds_to_parent=parent is not None and _only_adds(counts, parent.version),
    )


def problem_of(runner: Runner, counts: Counts, fitting: Fitting, parent: Parent | None) -> Problem:
    store, sums, touched = runner.store, (counts.row_sums, counts.column_sums), None

    def shared(values: NDArray[Any]) -> ArrayRef:
        return write_bare(store, f"{runner.scratch}/{unique_name()}", values)

    word_sums = counts.marginals(store)[WORDS]
    if counts.is_sided:
        sums = (mean := shared(word_sums), mean)
    statistics = _statistics(counts, word_sums, parent)
    schedule = schedule_for(fitting, statistics)
    if parent and schedule.staleness:
        touched = shared(_touched(counts, parent, schedule.staleness))
    settings = fitting.resolved(counts.smallest, statistics.total, counts.method)
    largest = max(band.cells for side in partitions_of(counts) for each in side for band in each)
    return Problem(
        name=unique_name(),
        settings=replace(settings, tolerance=schedule.tolerance),
        schedule=schedule,
        sums=sums,
        size=counts.size,
        cells=counts.cells,
        allowance=runner.budget.fitting_cache(
            counts.size, fitting, largest, counts.is_sided, schedule.precision == "bfloat16"
        ),
        is_sided=counts.is_sided,
        touched=touched,
    )
