"""The orthonormal basis that GMRES and Lanczos's method build, with a vector in each row."""

from typing import NamedTuple

from vkops._array import Array
from vkops._ops.elementwise.choice import maximum
from vkops._ops.elementwise.exponentials import sqrt
from vkops.sparse.linalg._actions import Action
from vkops.sparse.linalg._loop import inner, length, over
from vkops.sparse.linalg._operators import conjugate


class Remainder(NamedTuple):
    """A vector as `coefficients @ basis + size * direction`.

    Attributes:
        correction: What the second pass added to the coefficients.
    """

    direction: Array
    size: Array
    coefficients: Array
    correction: Array


def orthogonalized(basis: Array, w: Array, B: Action | None = None) -> Remainder:
    """By classical Gram-Schmidt, twice (CGS2), in B's inner product. Unused rows must be zeros."""
    passes = []
    for _ in range(2):
        passes.append(conjugate(basis @ conjugate(w if B is None else B(w))))
        w = w - passes[-1] @ basis
    size = length(w)
    if B is not None:
        unit = over(w, size)
        size = size * sqrt(maximum(inner(unit, B(unit)).real, 0))
    return Remainder(over(w, size), size, passes[0] + passes[1], passes[1])
