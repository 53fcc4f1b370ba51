"""The solver's plain twin: every one of the V² cells, and an exact solve for each row."""

import numpy as np


def weights_and_targets(X, settings):
    """Straight from the definitions, sharing no code with `covec.model.objective`."""
    if settings["objective"] == "smoothed":
        N, sides = X.sum(), (X.sum(axis=1), X.sum(axis=0))
        E = np.outer(*(np.sqrt(0.2 * N) * n**0.75 / (n**0.75).sum() for n in sides))
        U = np.outer(*(np.minimum(1, np.sqrt(1e-3 * N / n)) for n in sides))
        return (U * (X + E)) ** settings["gamma"], np.log(X + E)
    filled = np.where(X > 0, X, settings["x0"] or 0)
    weights = np.minimum(1, (filled / settings["x_max"]) ** 0.75)
    return weights, np.log(np.where(filled > 0, filled, 1))


def objective(omega, Y, ridge, W, C, b, b_context):
    residuals = W @ C.T + b[:, None] + b_context - Y
    return (omega * residuals**2).sum() + ridge * ((W**2).sum() + (C**2).sum())


def solve_side(omega, Y, ridge, C, b_context):
    """Row i minimises Σ_j ω_ij (w·c_j + b + b̃_j − y_ij)² + λ‖w‖²."""
    Z = np.column_stack([C, np.ones(len(C))])
    matrices = np.einsum("ij,jk,jl->ikl", omega, Z, Z, optimize=True)
    matrices += np.diag([ridge] * C.shape[1] + [0])
    solved = np.linalg.solve(matrices, ((omega * (Y - b_context)) @ Z)[..., None])[..., 0]
    return solved[:, :-1], solved[:, -1]


def fit(omega, Y, ridge, dim, sweeps):
    C, b_context = np.random.default_rng(1).normal(0, 0.1, (len(Y), dim)), np.zeros(len(Y))
    for _ in range(sweeps):
        W, b = solve_side(omega, Y, ridge, C, b_context)
        C, b_context = solve_side(omega.T, Y.T, ridge, W, b)
    return W, C, b, b_context
