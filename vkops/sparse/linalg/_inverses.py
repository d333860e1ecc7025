"""The inverse of a Hermitian operator, for the spectral transformations of `eigsh`."""

import warnings
from collections.abc import Callable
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
from vkops.sparse.linalg._loop import length, over
from vkops.sparse.linalg._minres import run_minres
from vkops.sparse.linalg._operators import Derived, Functions, LinearOperator, Matrix
from vkops.sparse.linalg._systems import Options, epsilon_of, scaled_solve

# A sparse matrix of up to this many rows is factored as a dense one.
DENSE_ROWS = 4096
# The most rounds of iterative refinement, and the iterations that each may take for an unknown.
REFINEMENTS, ROUNDS = 8, 20
# A solve is done at a backward error of so many roundings, and has failed beyond so many.
GOOD, BAD = 0.5, 100
# A shift is kept from an eigenvalue by this power of the precision, relative to the norm.
CLEARANCE = 2 / 3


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


def cleared(A: LinearOperator, sigma: float, M: LinearOperator | None, v: Array) -> float:
    """`sigma`, or a little less if it is an eigenvalue, where MINRES would not converge.

    Two steps of inverse iteration from the random `v` tell whether it is.
    """
    with GradMode(False):
        weight = _same if M is None else Action(M, v.dtype, v.device)
        norm = _norm(Action(A, v.dtype, v.device), v) / _norm(weight, v) + abs(sigma)
        gap = epsilon_of(v) ** CLEARANCE * (norm or 1)
        inverse = inverse_of(A, sigma - gap, M, v.dtype, v.device)
        for _ in range(2):
            v = inverse.matvec(weight(v / length(v)))
        return sigma - gap if length(v).item() * gap > 0.5 else sigma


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


def _norm(A: Callable[[Array], Array], v: Array) -> float:
    """An estimate, by a few steps of the power method."""
    for _ in range(5):
        v = A(over(v, length(v)))
    return float(length(v).item())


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
        self._norm = self._norm or _norm(self._A, b)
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
