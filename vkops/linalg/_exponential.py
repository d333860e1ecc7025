"""The exponential of a matrix, by scaling and squaring (Higham 2005; Al-Mohy and Higham 2009)."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._kernels.reduce.checking import CHECK_VALUES
from vkops._ops.elementwise.choice import fmin, maximum, where
from vkops._ops.elementwise.exponentials import exp, exp2, log2
from vkops._ops.elementwise.representation import isfinite
from vkops._ops.elementwise.rounding import ceil
from vkops._ops.manipulation import reshape
from vkops._ops.matrices import eye, tril, triu
from vkops._tracing import is_tracing
from vkops.linalg._arguments import as_inexact, check_matrices
from vkops.linalg._lu import solve

__all__ = ["expm"]

# The degree of the Padé approximant, and the norm up to which it is exact to rounding.
_APPROXIMANTS = {_dtypes.float32: (7, 3.9), _dtypes.float64: (13, 4.25)}
# A trace cannot ask how many squarings are needed, so it makes this many, and drops the rest.
_TRACED_SQUARINGS = 32


def expm(A: ArrayLike) -> Array:
    """The exponential of each square matrix, as `scipy.linalg.expm` gives it.

    Under `jit` it always takes 32 squarings, and a norm past about 1e10, which would need more,
    raises LinAlgError by the next read-back.
    """
    (a,) = as_inexact("expm", A)
    a = reshape(a, (1, 1)) if a.size == 1 and a.ndim < 2 else a
    check_matrices("expm", a.shape, square=True)
    if a.size == 0 or a.shape[-1] == 1:
        return exp(a)
    degree, reach = _APPROXIMANTS[_dtypes.real_dtype(a.dtype)]
    needed = ceil(log2(_growth(abs(a.detach())) / reach))
    needed = where(isfinite(needed), maximum(needed, 0), 0)
    if is_tracing():
        message = "expm: the norm is too large for a call under jit"
        needed = CHECK_VALUES(needed > _TRACED_SQUARINGS, needed, message=message, linalg=True)
    scaled = a * exp2(-needed)
    x, restored = _pade(scaled, degree), _diagonal_restorer(scaled)
    for done in range(_TRACED_SQUARINGS if is_tracing() else int(needed.max())):
        x = where(needed > done, restored(x @ x, done + 1), x)
    return x


def _growth(sizes: Array) -> Array:
    """A bound on the kth roots of the norms of high powers, which can be far below the norm."""
    sums = [sizes.sum(-2, keepdims=True)]
    for _ in range(5):
        sums.append(sums[-1] @ sizes)
    first, fourth, sixth = (sums[k - 1].max(-1, keepdims=True) ** (1 / k) for k in (1, 4, 6))
    return fmin(first, maximum(fourth, sixth))


def _pade(a: Array, degree: int) -> Array:
    weights = [math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1)]
    second = a @ a
    fourth = second @ second
    powers = [eye(a.shape[-1], dtype=a.dtype, device=a.device), second, fourth, fourth @ second]

    def in_squares(terms: Sequence[float]) -> Any:
        low = sum(term * power for term, power in zip(terms, powers, strict=False))
        high = [term * power for term, power in zip(terms[4:], powers[1:], strict=False)]
        return low + powers[3] @ sum(high) if high else low

    even, odd = in_squares(weights[::2]), a @ in_squares(weights[1::2])
    return solve(even - odd, even + odd)


def _diagonal_restorer(scaled: Array) -> Callable[[Array, int], Array]:
    """A function that puts the exact diagonal in a triangular matrix after some squarings."""
    if scaled.requires_grad:
        # The diagonal also depends on the other triangle's zeros.
        return lambda x, squarings: x
    has_upper, has_lower = (
        x.any((-2, -1), keepdims=True) for x in (triu(scaled, 1), tril(scaled, -1))
    )
    exact = eye(scaled.shape[-1], dtype=bool, device=scaled.device) & ~(has_upper & has_lower)
    logs = scaled.diagonal(0, -2, -1)[..., None]
    return lambda x, squarings: where(exact, exp(logs * 2.0**squarings), x)
