"""GloVe by AdaGrad: Stanford's update rule, on minibatches so that a run is reproducible."""

import numpy as np
from numpy.typing import NDArray
from tqdm import trange

from covec.model.objective import Glove
from covec.settings.baselines import AdaGrad
from covec.train.baselines.method import BaselineFit, CountedCorpus
from covec.train.compiling import kernel

BATCH = 512
RATE = 0.05

# Rows are float32 (2V, d+1): words, then contexts, each with its bias last.
Rows = NDArray[np.float32]
_CELL = np.dtype([("word", "i4"), ("context", "i4"), ("weight", "f4"), ("target", "f4")])
_CELLS_PER_CALL = 2048 * BATCH  # Ctrl-C is noticed only between calls


def fit(settings: AdaGrad, corpus: CountedCorpus) -> BaselineFit:
    size, dim, cells = len(corpus.words), settings.dim, _cells(settings, corpus)
    rng = np.random.default_rng(settings.seed)
    rows = rng.uniform(-0.5 / dim, 0.5 / dim, (2 * size, dim + 1)).astype(np.float32)
    accumulators, losses = np.ones_like(rows), []
    for _ in trange(settings.epochs, desc="adagrad", unit="epoch", leave=False, disable=None):
        order = rng.permutation(len(cells))
        parts = np.split(order, range(_CELLS_PER_CALL, len(order), _CELLS_PER_CALL))
        losses.append(sum(_adagrad_steps(cells.take(part), rows, accumulators) for part in parts))
    words, contexts = rows[:size], rows[size:]
    biases = words[:, dim], contexts[:, dim]
    return BaselineFit(words[:, :dim], contexts[:, :dim], biases, tuple(losses))


def _cells(settings: AdaGrad, corpus: CountedCorpus) -> NDArray[np.void]:
    seen = corpus.cells(bytes_per_cell=40)
    cells = np.empty(seen.nnz, _CELL)
    cells["word"], cells["context"] = seen.row, seen.col + len(corpus.words)
    cells["weight"], cells["target"] = Glove(settings.x_max).weight(seen.data), np.log(seen.data)
    return cells


@kernel
def _adagrad_steps(cells: NDArray[np.void], rows: Rows, accumulators: Rows) -> float:
    """One step for each minibatch of the cells. Returns their loss, as it was before each step.

    step = RATE·∇ ½ Σ weight·(score − target)²;  row −= step / √G;  G += step²

    `accumulators` holds G, for each parameter.
    """
    dim = rows.shape[1] - 1
    steps = np.zeros((2 * BATCH, dim + 1), np.float32)
    touched = np.empty(2 * BATCH, np.int32)  # the row that each of `steps` belongs to
    slots = np.full(len(rows), -1, np.int32)  # each row's place in `steps`, or -1
    loss = 0.0
    for start in range(0, len(cells), BATCH):
        used = 0
        for cell in cells[start : start + BATCH]:
            i, j = cell["word"], cell["context"]
            residual = rows[i, dim] + rows[j, dim] - cell["target"]
            for k in range(dim):
                residual += rows[i, k] * rows[j, k]
            loss += cell["weight"] * residual * residual
            scale = np.float32(RATE) * cell["weight"] * residual
            for own, other in ((i, j), (j, i)):
                if slots[own] < 0:
                    slots[own], touched[used] = used, own
                    used += 1
                slot = slots[own]
                for k in range(dim):
                    steps[slot, k] += scale * rows[other, k]
                steps[slot, dim] += scale
        for slot in range(used):
            own = touched[slot]
            for k in range(dim + 1):
                step = steps[slot, k]
                rows[own, k] -= step / np.sqrt(accumulators[own, k])
                accumulators[own, k] += step * step
                steps[slot, k] = 0
            slots[own] = -1
    return loss
