"""Conjugate gradients by kernels of their own, for a sparse matrix of short rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from vkops import _dtypes
from vkops._array import Array
from vkops._array.derived import Parts, derived
from vkops._dtypes import DType
from vkops._kernels.sparse.cg import CG_STEPS, ellpack, groups_for
from vkops._layout import ceil_div
from vkops._ops.creation import zeros
from vkops._ops.elementwise.choice import where
from vkops._ops.indexing.functions import take
from vkops._ops.joining import concat
from vkops._ops.ranges import arange
from vkops.sparse._coo import COO
from vkops.sparse.linalg._actions import Action
from vkops.sparse.linalg._loop import Loop, inner, integer, real_number
from vkops.sparse.linalg._systems import System

# The steps in one plan.
BLOCK = 16


@dataclass(frozen=True)
class _ToEllpack:
    """Derives that form. For `diagonal`, only if it has nothing else."""

    size: int
    diagonal: bool

    def __call__(self, indices: Array) -> Parts:
        columns, entries = ellpack(indices, self.size)
        if self.diagonal and columns is not None:
            rows = arange(self.size, dtype=columns.dtype, device=columns.device)
            if len(columns) > 1 or (columns != rows).any():
                return None, None
        return columns, entries


class _Given(NamedTuple):
    columns: Array
    values: Array
    tolerance: Array
    diagonal: tuple[Array, ...]


class _State(NamedTuple):
    """What the kernels change in place."""

    x: Array
    r: Array
    directions: Array
    squares: Array
    rho: Array
    steps: Array
    decision: Array

    @property
    def status(self) -> Array:
        return self.decision[:1]


class _Fused(Loop):
    def queue(self, given: _Given, state: Any, limit: Array, count: int) -> None:
        size = 1 if count == 1 else BLOCK
        for _ in range(ceil_div(count, size)):
            CG_STEPS.results(*state, *given[:3], limit, *given.diagonal, count=size)


def fused_cg(system: System) -> tuple[Loop, Any, Any] | None:
    """A loop, and what it runs on; None unless A has short rows, and M is diagonal or absent."""
    dtype, device = system.b.dtype, system.b.device
    inverse = None if system.M is None else _form(system.M, dtype, diagonal=True)
    if (system.M and not inverse) or not (form := _form(system.A, dtype, diagonal=False)):
        return None
    x, r = system.start()
    diagonal = (inverse[1][0],) if inverse else ()
    real = _dtypes.real_dtype(dtype)
    squares = zeros((groups_for(device, *form[0].shape), 2), real, device=device)
    squares[0] = concat([inner(r, r), inner(r, diagonal[0] * r if diagonal else r)]).real
    directions, rho = zeros((2, x.size), dtype, device=device), zeros(2, real, device=device)
    decision = zeros(2, _dtypes.int32, device=device)
    state = _State(x, r, directions, squares, rho, integer(0, x), decision)
    return _Fused(), _Given(*form, real_number(system.tolerance, x), diagonal), state


def _form(A: Action, dtype: DType, diagonal: bool) -> tuple[Array, Array] | None:
    """The columns and the values."""
    matrix = A.matrix
    if not isinstance(matrix, COO) or matrix.indices.shape[1] != 2:
        return None
    columns, entries = derived(_ToEllpack(matrix.shape[0], diagonal), matrix.indices)
    if columns is None or entries is None:
        return None
    values = matrix.astype(dtype, copy=False).values.detach()
    return columns, where(entries < 0, 0, take(values, entries))
