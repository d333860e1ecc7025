"""The inverse of a Hermitian operator, for the spectral transformations of `eigsh`."""

import warnings
from typing import Any

from vkops._array import Array
from vkops._autograd.mode import GradMode
from vkops._dtypes import DType
from vkops._ops.creation import zeros_like
from vkops._ops.elementwise.choice import where
from vkops._ops.matrices import diag, eye
from vkops._runtime.device import Device
from vkops._tracing import refuse_replay
from vkops.linalg import lu_factor, lu_solve
from vkops.sparse._coo import COO
from vkops.sparse.linalg._actions import Action
from vkops.sparse.linalg._loop import length
from vkops.sparse.linalg._minres import run_minres
from vkops.sparse.linalg._operators import Derived, Functions, LinearOperator, Matrix
from vkops.sparse.linalg._systems import Options, epsilon_of, scaled_solve

# A sparse matrix of up to this many rows is factored as a dense one.
DENSE_ROWS = 4096
# The most rounds of iterative refinement, and the iterations that each may take for an unknown.
REFINEMENTS, ROUNDS = 8, 20
# A solve is done at a backward error of so many roundings, and has failed beyond so many.
GOOD, BAD = 0.5, 100


class Factored(Derived):
    """The inverse of a matrix, from its LU factors."""

    def _matmat(self, X: Array) -> Array:
        return lu_solve(self.args, X, check_finite=False)


def inverse_of(
    A: LinearOperator, sigma: float | None, M: LinearOperator | None, dtype: DType, device: Device
) -> LinearOperator:
    """That of `A - sigma * M`, where M is by default the identity, or without a shift of A."""
    with GradMode(False):
        if not can_be_factored(A, M):
            if sigma:
                A = A - sigma * (Functions(A.shape, _same, dtype=dtype) if M is None else M)
            return Functions(A.shape, _Refinement(Action(A, dtype, device)).solve, dtype=dtype)
        other = eye(A.shape[0], dtype=dtype, device=device) if M is None else dense_of(M, dtype)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            lu, pivots = lu_factor(dense_of(A, dtype) - (sigma or 0) * other)
        diagonal = lu.diagonal()
        if sigma is None and not diagonal.all():
            raise RuntimeError("eigsh: M is exactly singular")
        # A shift that is an eigenvalue moves by a rounding, as in inverse iteration.
        size = abs(lu).max()
        lu = lu + diag(where(diagonal == 0, epsilon_of(lu) * where(size == 0, 1, size), 0))
        return Factored(dtype, A.shape, lu, pivots)


def dense_of(A: Any, dtype: DType) -> Array:
    """The matrix of an operator that has one."""
    matrix = A.A.astype(dtype, copy=False)
    dense: Array = matrix.to_dense() if isinstance(matrix, COO) else matrix
    return dense


def can_be_factored(A: LinearOperator, M: LinearOperator | None) -> bool:
    """Whether `inverse_of` takes LU factors, and so solves with the same rounding each time."""
    return all(
        isinstance(x, Matrix) and (isinstance(x.A, Array) or x.shape[0] <= DENSE_ROWS)
        for x in (A, M or A)
    )


def _same(x: Array) -> Array:
    return x


class _Refinement:
    """Solves by MINRES, and again for the true residual, which MINRES loses sight of."""

    def __init__(self, A: Action) -> None:
        self._A = A
        self._norm = 0.0

    def solve(self, b: Array) -> Array:
        refuse_replay("it solves a system")
        eps, x, r = epsilon_of(b), zeros_like(b), b
        error = size = length(b).item()
        if not 0 < size < float("inf"):
            return b
        if not self._norm:
            # A few steps of the power method.
            v = b / size
            for _ in range(5):
                w = self._A(v)
                v, self._norm = w / length(w), max(self._norm, length(w).item())
        options = Options(eps, 0.0, ROUNDS * b.size, None)
        for _ in range(REFINEMENTS):
            # MINRES takes the norm of the right-hand side for a part of A's.
            scale = self._norm / error
            x = x + scaled_solve(run_minres, self._A, None, r * scale, None, options)[0] / scale
            r = b - self._A(x)
            before, error = error, length(r).item()
            rounding = eps * (self._norm * length(x).item() + size)
            if not GOOD * rounding < error < before / 2:
                break
        if not error <= BAD * rounding:
            raise ValueError(
                "eigsh: the solve with M, or with A - sigma * M, did not converge; move sigma, or "
                "pass Minv or OPinv"
            )
        return x
