"""A recursive filter as a state-space system, in a basis in which rounding does little harm.

SciPy's state is that of the transposed direct form II. For a narrow filter its components are
nearly dependent, so that the powers of its transition matrix are huge and cancel.
"""

import bisect
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops._kernels.signal.precision import Wide, digits, exponent_of, rounded

# A workgroup has an invocation for each component of a state.
MAX_ORDER = 128
# Enough for 2^31 steps of a system in a good basis.
POWER_DIGITS = 50
# Past this order such digits are slow, and are kept for a memory of more than so many samples.
SMALL_ORDER, SHORT_MEMORY = 16, 1024
# A filter that is not stable is damped by 1 + 2^k, for the least of these k that makes it so.
_DAMPINGS = range(-32, 2100)


@dataclass(frozen=True, eq=False)
class System:
    """The recursion y = c s + d x, s' = a s + b x.

    Attributes:
        enter: The matrix that takes SciPy's state to s.
        leave: Its inverse.
    """

    a: Wide
    b: Wide
    c: Wide
    d: Any
    enter: Wide
    leave: Wide
    _squares: dict[int, Wide] = field(default_factory=dict, repr=False)

    @property
    def order(self) -> int:
        return len(self.a)

    def square(self, times: int) -> Wide:
        """The transition matrix to the power of 2^times."""
        if times not in self._squares:
            with digits(POWER_DIGITS):
                root = self.square(times - 1) if times else None
                self._squares[times] = self._first_power() if root is None else root @ root
        return self._squares[times]

    def _first_power(self) -> Wide:
        """Doubles do for a large system that forgets its state before their rounding adds up."""
        if self.order > SMALL_ORDER:
            doubles = rounded(self.a)
            if np.linalg.norm(np.linalg.matrix_power(doubles, SHORT_MEMORY), np.inf) < 1:
                return doubles
        return +self.a

    @functools.cached_property
    def adjoint(self) -> "System":
        with digits(POWER_DIGITS):
            a, b, c, enter, leave = (
                np.conj(each).T for each in (self.a, self.c, self.b, self.leave, self.enter)
            )
            return System(a, b, c, self.d.conjugate(), enter, leave)

    @functools.cached_property
    def bases(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """`enter` and `leave` in doubles."""
        return rounded(self.enter), rounded(self.leave)


def steady_state(b: Wide, a: Wide) -> Wide:
    """SciPy's state once the response to a unit step has settled. `a[0]` is 1."""
    state: Wide = np.cumsum((b - a * (b.sum() / a.sum()))[:0:-1])[::-1]
    return state


def realized(b: Wide, a: Wide, gain: Decimal = Decimal(1)) -> System:
    """The filter of two polynomials of one length, whose state is SciPy's over `gain`."""
    order = len(a) - 1
    leave = _centred_basis(a) if order <= 2 else _lattice_basis(a)
    # The direct form shifts its state, and feeds the first component back.
    stepped = np.concatenate([leave[1:], np.zeros((1, order), object)])
    stepped[:, 0] -= a[1:] * leave[0, :1]
    enter = _solved(leave, np.eye(order, dtype=object))
    inputs = enter @ (b[1:] - a[1:] * b[:1])
    return System(_solved(leave, stepped), inputs, leave[0], b[0], enter / gain, leave * gain)


def _centred_basis(a: Wide) -> Wide:
    """For two poles, the coupled form but for a scale. It is exact for integrators."""
    if len(a) == 2:
        return np.array([[Decimal(1)]])
    centre = -a[1] / 2
    spread = abs(centre * centre - a[2]).sqrt()
    return np.array([[Decimal(1), 0], [-centre, Decimal(2) ** min(exponent_of(spread), 0)]])


def _lattice_basis(a: Wide) -> Wide:
    """The states whose free responses are orthogonal, as in Gray and Markel's lattice."""
    if (basis := _step_down(a, Decimal(1))) is not None:
        return basis

    def damped(k: int) -> Wide | None:
        return _step_down(a, 1 + Decimal(2) ** k)

    place = bisect.bisect(_DAMPINGS, False, key=lambda k: damped(k) is not None)
    basis = damped(_DAMPINGS.start + place + 1)
    return np.eye(len(a) - 1, dtype=object) * Decimal(1) if basis is None else basis


def _step_down(a: Wide, radius: Decimal) -> Wide | None:
    """The Schur-Cohn recursion's polynomials as columns, or None if a pole lies past the radius."""
    order = len(a) - 1
    powers = np.array([radius**k for k in range(order + 1)])
    basis, a, scale = np.zeros((order, order), object), a / powers, Decimal(1)
    for column in range(order):
        reflection = a[-1:]
        rest = 1 - abs(reflection[0]) ** 2
        # Rounding leaves a pole on the circle a hair to either side of it.
        if not rest > Decimal("1e-30"):
            return None
        a = (a - reflection * np.conj(a[::-1]))[:-1] / rest
        basis[column:, column] = a * powers[: len(a)] * scale
        if radius == 1:
            scale *= (1 - abs(a[-1]) ** 2).sqrt()
    return basis


def _solved(lower: Wide, hessenberg: Wide) -> Wide:
    """Forward substitution, for a right-hand side that is zero above its superdiagonal."""
    result = hessenberg.copy()
    for row in range(len(lower)):
        below, filled = row + 1 + np.flatnonzero(lower[row + 1 :, row]), slice(row + 2)
        result[row, filled] /= lower[row, row : row + 1]
        result[below, filled] -= np.outer(lower[below, row], result[row, filled])
    return result


def cascade(systems: Sequence[System]) -> System:
    """Each system filters the output of the one before."""
    order = sum(each.order for each in systems)
    a, enter, leave = np.zeros((3, order, order), object)
    b, c = np.zeros((2, order), object)
    d, first = np.array([Decimal(1)]), 0
    for each in systems:
        own = slice(first, first := first + each.order)
        a[own], b[own] = np.outer(each.b, c), each.b * d
        a[own, own], enter[own, own], leave[own, own] = each.a, each.enter, each.leave
        c, d = c * each.d, d * each.d
        c[own] = each.c
    return System(a, b, c, d[0], enter, leave)
