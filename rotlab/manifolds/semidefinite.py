"""The semidefinite programme behind maximum variance unfolding."""

import numpy as np
from scipy import linalg

MAX_ITERATIONS = 80
TOLERANCE = 1e-8
# Rounding can stop the iteration short of TOLERANCE when neighbourhoods are nearly flat.
ACCEPTABLE = 1e-3


def widest_gram(n_points: int, pairs: np.ndarray, squared_lengths: np.ndarray) -> tuple[np.ndarray, float]:
    """The centred Gram matrix of greatest trace in which each of the (2, link) `pairs` has its length.

    This is a primal-dual interior point method with Mehrotra's corrector. Every constraint has rank one, so
    the Newton system is the elementwise product of two small matrices. The pairs must connect all points, and
    some arrangement of full rank must have these lengths. The second result is the larger of the relative
    duality gap and the relative error in the lengths.
    """
    # Working in the complement of the constant vector centres the points without another constraint.
    frame = linalg.helmert(n_points).T
    unit = squared_lengths.mean()
    target = squared_lengths / unit
    first, second = pairs

    def across_links(matrix: np.ndarray) -> np.ndarray:
        full = frame @ matrix @ frame.T
        rows = full[first] - full[second]
        return rows.take(first, axis=1) - rows.take(second, axis=1)

    def lengths(matrix: np.ndarray) -> np.ndarray:
        full = frame @ matrix @ frame.T
        return full[first, first] + full[second, second] - full[first, second] - full[second, first]

    def laplacian(stress: np.ndarray) -> np.ndarray:
        full = np.zeros((n_points, n_points))
        full[first, second] = full[second, first] = -stress
        return frame.T @ (full - np.diag(full.sum(axis=1))) @ frame

    identity = np.eye(n_points - 1)
    stress = np.full(len(target), 2 / linalg.eigvalsh(laplacian(np.ones(len(target))))[0])
    gram = identity * n_points * target.max()
    best_gram, best_fault = gram, np.inf
    for _ in range(MAX_ITERATIONS):
        slack = laplacian(stress) - identity
        gap = np.vdot(gram, slack)
        fault = max(gap / np.trace(gram), np.abs(lengths(gram) - target).max() / target.max())
        if fault < best_fault:
            best_gram, best_fault = gram, fault
        if fault < TOLERANCE or (best_fault < ACCEPTABLE and fault > 10 * best_fault):
            break
        try:
            inverse = linalg.cho_solve(linalg.cho_factor(slack), identity)
            system = across_links(gram)
            system *= across_links(inverse)
            system[np.diag_indices_from(system)] *= 1 + 1e-13
            newton = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)

            aim = np.zeros_like(gram)
            for is_predictor in (True, False):
                stress_step = linalg.cho_solve(newton, lengths(aim) - target, check_finite=False)
                slack_step = laplacian(stress_step)
                gram_step = aim - gram - gram @ slack_step @ inverse
                gram_step = (gram_step + gram_step.T) / 2
                primal, dual = _safe_step(gram, gram_step), _safe_step(slack, slack_step)
                if is_predictor:
                    shrinkage = np.vdot(gram + primal * gram_step, slack + dual * slack_step) / gap
                    barrier = shrinkage**2 * gap / len(gram)
                    aim = (barrier * identity - gram_step @ slack_step) @ inverse
        except linalg.LinAlgError:
            break
        gram, stress = gram + primal * gram_step, stress + dual * stress_step
    return unit * frame @ best_gram @ frame.T, best_fault


def _safe_step(matrix: np.ndarray, direction: np.ndarray) -> float:
    """How far, up to 1, `matrix` can move along `direction` and stay clearly positive definite."""
    lowest = linalg.eigh(direction, matrix, eigvals_only=True, driver="gv", check_finite=False)[0]
    return 0.95 / max(-lowest, 0.95)
