"""`rows.improve` for one row, in plain NumPy. Training does not use it; tests hold both equal.

Row i has the unknowns x = (w, b), and meets every context j through z_j = (c_j, 1):

    loss(x) = Σ_j ω_j (z_j·x + b̃_j − y_j)² + λ‖w‖²

An unseen cell has ω_j = p·q_j and y_j = 0. Setting the gradient to zero gives A·x = r, with

    A = p·Σ_all q_j z_j z_jᵀ + Σ_seen (ω_j − p·q_j) z_j z_jᵀ + λI        (no λ on the bias)
    r = −p·Σ_all q_j b̃_j z_j + Σ_seen (ω_j (y_j − b̃_j) + p·q_j b̃_j) z_j

The sums over all j are the same for every row, so a row costs only its seen cells.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def normal_equations(
    Z: Floats,  # (V, d+1)
    context_biases: Floats,  # (V,) b̃
    unseen: Floats,  # (V,) p·q_j
    seen: NDArray[np.intp],  # the row's columns
    weights: Floats,  # ω, for each of `seen`
    targets: Floats,  # y, likewise
    ridge: float,
) -> tuple[Floats, Floats]:
    """A and r."""
    A = (Z.T * unseen) @ Z + np.diag([ridge] * (Z.shape[1] - 1) + [0])
    r = -Z.T @ (unseen * context_biases)
    z, biases = Z[seen], context_biases[seen]
    A += (z.T * (weights - unseen[seen])) @ z
    r += z.T @ (weights * (targets - biases) + unseen[seen] * biases)
    return A, r


def improve(
    x: Floats, A: Floats, r: Floats, diagonal: Floats, steps: int, relaxation: float
) -> Floats:
    """Conjugate gradients from x, preconditioned by `diagonal`, going `relaxation` times as far."""
    residual, move, direction, last_alignment = r - A @ x, np.zeros_like(x), np.zeros_like(x), 1.0
    for _ in range(steps):
        alignment = float(residual @ (residual / diagonal))
        direction = residual / diagonal + alignment / last_alignment * direction
        length = alignment / (direction @ A @ direction)
        move += length * direction
        residual -= length * A @ direction
        last_alignment = alignment
    return x + relaxation * move
