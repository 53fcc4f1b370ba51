"""On a first run, a second process compiles the later stages' kernels while the early ones run.

Compiling holds the GIL, so the other cores would be idle. The job finds the results in the cache.
"""

import contextlib
import subprocess
import sys
from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np
from dask.system import CPU_COUNT

from covec.model.objective import Smoothed, UnseenTerms
from covec.store.cells import Cells, pack
from covec.train.alignment import aligned_zeros, bfloat16_width, padded_width
from covec.train.compiling import awaits_caching
from covec.train.counting.pair_kernels import count_rows, grouped_positions, to_counts
from covec.train.counting.unpacking import unpacked
from covec.train.features.ngram_kernels import count_words, list_by_word, numbered
from covec.train.features.regression_kernels import COLUMNS, add_predictions, regress
from covec.train.request import Request
from covec.train.solver.kernels.cells import to_bfloat16
from covec.train.solver.kernels.rows import RowProblem, improve
from covec.train.solver.kernels.weights import sampled, weigh


def compile_later_kernels(dim: int) -> None:
    """Calls each, in a job's order and with a job's types, on a vocabulary of one word."""
    tokens, starts = np.array([-1, 0, 0, -1], np.int32), np.array([0, 2], np.int64)
    indptr, ids, exact = np.zeros(2, np.int64), np.zeros(2, np.int32), np.zeros(2, np.int64)
    positions, weights = grouped_positions(tokens, 1, 3, starts), np.ones((2, 1), np.int64)
    count_rows(tokens, positions, starts, weights, np.zeros(1, np.int64), indptr, ids, exact, None)
    ones = np.ones(1, np.float32)
    to_counts(indptr, exact, np.float32(1), ones.copy(), np.zeros(1))

    terms, width = UnseenTerms(ones, ones), padded_width(dim)
    counts = unpacked(pack(Cells(indptr, ids[:1], ones)), np.float32)
    cells = sampled(weigh([counts], Smoothed(1), terms, terms), 1, 0)
    rows, narrow = aligned_zeros(1, width), np.zeros((1, bfloat16_width(width)), np.uint32)
    to_bfloat16(rows, narrow)
    problem = RowProblem(dim, 1, 1, 1, np.eye(width, dtype=np.float32), np.ones(width, np.float32))
    for window in narrow, rows.copy():
        fixed = SimpleNamespace(width=width, windows=[(0, window)].__iter__)
        improve(rows, cells, cells, fixed, problem)

    numbers, none = numbered(np.zeros(1, np.int64))[0], np.full(1, -1, np.int32)
    count_words(numbers, numbers, numbers.copy(), none.copy())
    list_by_word(numbers[None], np.ones(1, np.int64), none, indptr, ids)
    U = aligned_zeros(1, COLUMNS)
    add_predictions(indptr, ids, None, regress((indptr, ids, None), 1, U, ones, 1, 1), ones, U)


@contextlib.contextmanager
def precompiling(request: Request) -> Iterator[None]:
    """Whatever fails in that process, the job compiles for itself."""
    fitting = None if request.counting.kind == "documents" else request.fitting
    with contextlib.ExitStack() as stack:
        if fitting and CPU_COUNT > 1 and sys.executable and awaits_caching(add_predictions):
            command = [sys.executable, "-P", "-m", __name__, str(fitting.dim)]
            null = subprocess.DEVNULL
            with contextlib.suppress(OSError):
                process = subprocess.Popen(command, stdin=null, stdout=null, stderr=null)
                stack.callback(stack.enter_context(process).kill)
        yield


if __name__ == "__main__":
    compile_later_kernels(int(sys.argv[1]))
