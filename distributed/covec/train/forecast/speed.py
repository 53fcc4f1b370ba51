"""How fast this machine runs the kernels, on a fixed piece of made-up work."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from covec.model.objective import UnseenTerms, objective_of
from covec.settings.training import Fitting
from covec.train.alignment import aligned_zeros, padded_width
from covec.train.forecast.growth import count_blocks
from covec.train.solver.kernels.cells import Floats
from covec.train.solver.kernels.rows import Problem, improve
from covec.train.solver.kernels.weights import weigh

_TOKENS, _WORDS, _WINDOW = 200_000, 20_000, 10
_ROWS = 400  # the commonest words', whose time is nearly all in their cells
_TRIES = 8
_SOLVED_FLOATS = 60_000_000  # cells times their width, so that any --dim takes as long


class Speed(NamedTuple):
    """In seconds of one core."""

    pair: float  # to count one
    cell: float  # to solve with one, in three passes at the job's dimensions


class _Fixed(NamedTuple):
    rows: Floats

    @property
    def width(self) -> int:
        return self.rows.shape[1]

    def windows(self) -> Iterator[tuple[int, Floats]]:
        yield 0, self.rows


def _seconds(work: Callable[[], object]) -> float:
    """The least of the tries. The first may have to compile a kernel, and others be disturbed."""

    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(_TRIES))


def measure_speed(dim: int) -> Speed:
    rng, weights = np.random.default_rng(0), np.ones((2, _WINDOW), np.int64)
    ids = (_WORDS ** rng.random(_TOKENS) - 1).astype(np.int32)  # as Zipf's law has them
    words, width = len(np.unique(ids)), padded_width(dim)
    counting = _seconds(lambda: list(count_blocks(ids, words, weights)))

    block = next(count_blocks(ids, words, weights))
    rows = int(block.indptr[:_ROWS].searchsorted(_SOLVED_FLOATS // width))
    terms = UnseenTerms(*np.full((2, words), 0.1, np.float32))
    objective = objective_of(Fitting().resolved(1, _TOKENS))
    counts = block._replace(values=block.values.astype(np.float32)).rows(0, rows)
    cells = weigh([counts], objective, UnseenTerms(*(each[:rows] for each in terms)), terms)
    fixed, vectors = aligned_zeros(words, width), aligned_zeros(rows, width)
    fixed[:] = rng.random((words, 1), np.float32) * rng.random(width, np.float32)
    gram = np.eye(width, dtype=np.float32)
    problem = Problem(dim, 1.0, 2, 1.0, gram, gram.diagonal())
    with threadpool_limits(1, "blas"):
        solving = _seconds(lambda: improve(vectors, cells, cells, _Fixed(fixed), problem))
    return Speed(counting / (2 * _WINDOW * _TOKENS), solving / len(counts.columns))
