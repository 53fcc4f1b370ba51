"""The solver's inner loop on one core, beside that core's arithmetic and memory limits.

python benchmarks/kernel.py STORE
"""

import sys
import time

import numpy as np
from threadpoolctl import threadpool_limits

from covec.store.counts import open_counts
from covec.store.schedule import Schedule
from covec.store.versions import open_target
from covec.train.alignment import aligned_zeros, bfloat16_width, padded_width
from covec.train.cluster.memory import Allowance
from covec.train.solver.bands import partitions_of
from covec.train.solver.kernels.cells import pass_over_cells, to_bfloat16
from covec.train.solver.kernels.rows import tiles_of
from covec.train.solver.loading import load_band
from covec.train.solver.problem import WORDS, Problem
from harness import print_table


def best_seconds(work):
    times = []
    for _ in range(4):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    version = open_target(sys.argv[1])
    store, width = version.store, padded_width(version.dim)
    counts = open_counts(store, version.description.counts)
    sums = counts.row_sums, counts.column_sums
    sizes, schedule = (counts.size, counts.cells), Schedule(first_steps=1, steps=1)
    problem = Problem("benchmark", version.fitting, schedule, sums, *sizes, Allowance(True, 0, 0))
    bands = [
        (band.rows, load_band(store, problem, band, WORDS).cells)
        for partition in partitions_of(counts)[WORDS]
        for band in partition
    ]
    vectors, products = (aligned_zeros(counts.size, width) for _ in range(2))
    vectors[:] = 0.1
    to_bfloat16(vectors, fixed := aligned_zeros(counts.size, bfloat16_width(width)).view(np.uint32))

    def one_pass():
        for rows, cells in bands:
            seen = cells.indptr[:-1].copy(), cells.indptr[1:], cells.columns
            weights = cells.excess, cells.rhs, tiles_of(cells, fixed.shape[1]), np.float32(1)
            outputs = products[rows], np.zeros(len(cells.mass))
            pass_over_cells(width)(*seen, *weights, fixed, 0, vectors[rows], *outputs)

    square, long = np.ones((2000, 2000), np.float32), np.ones(1 << 28, np.float32)
    with threadpool_limits(1):
        flops = 2 * len(square) ** 3 / best_seconds(lambda: square @ square)
        bandwidth = long.nbytes / best_seconds(long.max)
    rates = {
        "The kernel: a dot product and an axpy for each cell": counts.cells
        / best_seconds(one_pass),
        f"Arithmetic limit: a matrix product's {flops / 1e9:.0f} GFLOP/s": flops / (4 * width),
        f"Memory limit without tiles: {bandwidth / 1e9:.1f} GB/s": bandwidth
        / (fixed[0].nbytes + 12),
    }
    rows = [[name, f"{rate / 1e6:.0f}"] for name, rate in rates.items()]
    print_table(["One core", "Million cells a second"], rows)


if __name__ == "__main__":
    main()
