"""How rows of floats are padded for vector instructions. Kernels and memory budgets share it."""

import numpy as np
from numpy.typing import NDArray

LANES = 16  # rows are padded to a multiple of this many floats: one cache line


def padded_width(dim: int) -> int:
    """Of a vector with its bias and a constant 1."""
    return -(-(dim + 2) // LANES) * LANES


def bfloat16_width(width: int) -> int:
    """The 32-bit words that hold a padded row in bfloat16."""
    return -(-width // (2 * LANES)) * LANES


def aligned_zeros(rows: int, width: int) -> NDArray[np.float32]:
    """Rows that start on a cache line, so that no vector load spans two."""
    spare = np.zeros(rows * width + LANES, np.float32)
    skip = -spare.ctypes.data // spare.itemsize % LANES
    return spare[skip : skip + rows * width].reshape(rows, width)
