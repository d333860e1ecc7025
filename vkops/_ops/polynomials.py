"""Polynomials, as arrays of coefficients with the highest power first."""

import functools
import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, SupportsIndex

import numpy as np

import vkops as vk
from vkops import _dtypes
from vkops._array import Array, ArrayLike, scalar_if_0d
from vkops._core.expression import Expr, call, cast
from vkops._core.operands import as_arrays, with_scalars_as
from vkops._core.vjp import HolomorphicVjp
from vkops._default_dtype import rule_of
from vkops._dtypes import DType, accumulator_of
from vkops._kernels.elementwise.pointwise import pointwise
from vkops._layout import is_sequence
from vkops._ops.arguments import as_count, common_dtype
from vkops._ops.convolution import convolve
from vkops._ops.creation import asarray, ones, zeros
from vkops._ops.data_types import astype, finfo
from vkops._ops.elementwise.comparison import array_equal
from vkops._ops.joining import concat, stack
from vkops._ops.manipulation import atleast_1d, broadcast_to
from vkops._ops.matrices import eye, vander
from vkops._ops.ranges import arange
from vkops._ops.sorting import sort
from vkops._ops.statistics.reductions import argmax
from vkops._tracing import is_tracing

__all__ = [
    "poly",
    "poly1d",
    "polyadd",
    "polyder",
    "polydiv",
    "polyfit",
    "polyint",
    "polymul",
    "polysub",
    "polyval",
    "roots",
]

# The coefficients for one launch. With x and the value so far, they fill an expression's inputs.
_TERMS = 10
# `polydiv` drops a remainder's leading coefficients up to this size, as NumPy does.
_NEGLIGIBLE = 1e-8


def _nested(x: Expr, *terms: Expr, dtype: DType) -> Expr:
    x, *converted = (cast(each, dtype) for each in (x, *terms))
    return functools.reduce(lambda y, term: call("add", call("multiply", y, x), term), converted)


def _slope(g: Array, x: Array, terms: Sequence[Any], dtype: DType) -> Any:
    degree = len(terms) - 1
    return g * horner(x, [term * (degree - i) for i, term in enumerate(terms[:-1])], dtype)


HORNER = pointwise(
    "horner",
    _nested,
    HolomorphicVjp(
        "x *terms",
        x=_slope,
        terms=lambda g, x, terms, position: g * x ** (len(terms) - 1 - position),
    ),
)


def horner(x: Array, coefficients: Sequence[Any], dtype: DType) -> Any:
    """A polynomial's value in `dtype`, by Horner's rule. A lone coefficient stays as it is."""
    value, *rest = with_scalars_as(coefficients, dtype)
    for first in range(0, len(rest), _TERMS):
        value = HORNER(x, value, *rest[first : first + _TERMS], dtype=dtype)
    return value


def polyval(p: Any, x: Any) -> Any:
    """The value of the polynomial `p` at each element of `x`; at a `poly1d`, their composition."""
    if _is_object(x):
        inner, terms = poly1d(x), _coefficients("polyval", p)[0]
        return functools.reduce(lambda y, term: y * inner + term, terms, poly1d(terms[:0]))
    terms, points = as_arrays(_unwrapped(p), x)
    dtype = common_dtype("polyval", (terms, points))
    if len(terms) == 0:
        return scalar_if_0d(zeros(points.shape, points.dtype, device=points.device))
    # From 0, as in NumPy, so that even a constant has the shape of x and its NaNs.
    value = horner(points, [0, *(terms[i, ...] for i in range(len(terms)))], accumulator_of(dtype))
    return scalar_if_0d(astype(value, dtype, copy=False))


def polyadd(a1: Any, a2: Any) -> Any:
    """The sum of two polynomials. Like its kin, it gives a `poly1d` if it gets one."""
    return _like(operator.add(*_aligned("polyadd", a1, a2)), a1, a2)


def polysub(a1: Any, a2: Any) -> Any:
    """The difference of two polynomials."""
    return _like(operator.sub(*_aligned("polysub", a1, a2)), a1, a2)


def polymul(a1: Any, a2: Any) -> Any:
    """The product of two polynomials, whose leading zeros are dropped first."""
    first, second = map(_trimmed, _coefficients("polymul", a1, a2))
    return _like(convolve(first, second), a1, a2)


def polydiv(u: Any, v: Any) -> tuple[Any, Any]:
    """The quotient and the remainder of two polynomials, by long division."""
    top, bottom = _coefficients("polydiv", u, v)
    if top.size == 0 or bottom.size == 0:
        raise IndexError("polydiv: a polynomial has no coefficients")
    rule = rule_of(top.device)
    dtype = rule.result_type(rule.floating(top.dtype), rule.floating(bottom.dtype))
    rest, bottom = (astype(each, accumulator_of(dtype)) for each in (top, bottom))
    steps, scale = len(top) - len(bottom) + 1, 1 / bottom[0]
    quotient = zeros(max(steps, 1), rest.dtype, device=top.device)
    for k in range(steps):
        quotient[k] = factor = rest[k] * scale
        rest[k : k + len(bottom)] -= factor * bottom
    # The coefficients that were divided out are 0 but for rounding, and so are not looked at.
    rest = rest[steps:] if steps > 0 else rest
    results = quotient, _trimmed(rest, _NEGLIGIBLE)
    first, second = (_like(astype(each, dtype, copy=False), u, v) for each in results)
    return first, second


def polyder(p: Any, m: SupportsIndex = 1) -> Any:
    """The `m`th derivative of a polynomial."""
    (terms,) = _coefficients("polyder", p)
    for _ in range(min(as_count("polyder", "m", m), len(terms))):
        terms = terms[:-1] * arange(len(terms) - 1, 0, -1, device=terms.device)
    return _like(terms, p)


def polyint(p: Any, m: SupportsIndex = 1, k: ArrayLike | None = None) -> Any:
    """The `m`th antiderivative of a polynomial, with one constant `k` for each or for all; or 0."""
    times = as_count("polyint", "m", m)
    terms, constants = _coefficients("polyint", p, 0.0 if k is None else k)
    if len(constants) == 1:
        constants = broadcast_to(constants, times)
    if len(constants) < times:
        raise ValueError(f"polyint: k has {len(constants)} constants, and m is {times}")
    for i in range(times):
        powers = arange(len(terms), 0, -1, device=terms.device)
        terms = concat([terms / powers, constants[i : i + 1]])
    return _like(terms, p)


def poly(seq_of_zeros: ArrayLike) -> Array:
    """The monic polynomial with these roots, or with a square matrix's eigenvalues as its roots.

    It is real if complex ones come in conjugate pairs.
    """
    roots = atleast_1d(seq_of_zeros)
    if roots.ndim == 2 and roots.shape[0] == roots.shape[1] > 0:
        roots = vk.linalg.eigvals(roots)
    if roots.ndim != 1:
        raise ValueError(f"poly: the roots must be 1-d, not of shape {roots.shape}")
    real = rule_of(roots.device).real
    if roots.size == 0:
        return scalar_if_0d(ones((), real, device=roots.device))
    inexact = _dtypes.is_inexact(roots.dtype) and not _dtypes.is_narrow(roots.dtype)
    roots = roots if inexact else astype(roots, real)
    one = ones(roots.shape, roots.dtype, device=roots.device)
    terms = functools.reduce(convolve, stack([one, -roots], 1), one[:1])
    paired = roots.dtype.kind == "c" and array_equal(sort(roots), sort(roots.conj()))
    return terms.real.copy() if paired else terms


def roots(p: Any) -> Array:
    """The roots of a polynomial: the eigenvalues of its companion matrix, and real if all are.

    It waits for the device, since zeros at either end of `p` decide how many there are.
    """
    (terms,) = _coefficients("roots", p)
    terms = _trimmed(terms if _dtypes.is_inexact(terms.dtype) else terms / 1)
    core = _trimmed(terms[::-1])[::-1]
    found = zeros(len(terms) - len(core), _dtypes.real_dtype(terms.dtype), device=terms.device)
    if len(core) > 1:
        companion = eye(len(core) - 1, k=-1, dtype=core.dtype, device=core.device)
        companion[0] = -core[1:] / core[0]
        found = concat([vk.linalg.eigvals(companion), found])
    return found if terms.dtype.kind == "c" or found.imag.any() else found.real.copy()


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: SupportsIndex,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | str = False,
) -> Any:
    """The polynomial of degree `deg` that fits the points best, by least squares.

    Args:
        x: The points' abscissas.
        y: Their ordinates, or a column of them for each of several fits.
        deg: The degree.
        rcond: That of `linalg.lstsq`. If it lowers the rank, there is a `RankWarning`, except
            with `full` and under `jit`.
        full: Whether to return the residuals, the rank, the singular values and `rcond` too.
        w: A weight for each point's residual, before that is squared.
        cov: Whether to return the coefficients' covariance too. It is scaled by the residuals,
            unless this is "unscaled".
    """
    points, values, weights = (each / 1 for each in as_arrays(x, y, True if w is None else w))
    count = as_count("polyfit", "deg", int(deg)) + 1
    if points.ndim != 1 or not points.size or values.ndim > 2 or values.shape[:1] != points.shape:
        raise TypeError(
            f"polyfit: shapes {points.shape} and {values.shape} are no x and y of points"
        )
    design = vander(points, count)
    if w is not None:
        if weights.shape != points.shape:
            raise TypeError(f"polyfit: w has shape {weights.shape}, and x has {points.shape}")
        design, values = design * weights[:, None], (values.T * weights).T
    if rcond is None:
        # In single precision, NumPy's default would drop true singular values of many points.
        is_double = _dtypes.real_dtype(design.dtype) == _dtypes.float64
        rcond = (len(points) if is_double else min(len(points), 8)) * finfo(points.dtype).eps
    # Columns of one length make the matrix far better conditioned.
    lengths = vk.linalg.norm(design, axis=0)
    design = design / lengths
    terms, residuals, rank, singular_values = vk.linalg.lstsq(design, values, rcond)
    terms = (terms.T / lengths).T
    if full:
        return terms, residuals, rank, singular_values, rcond
    if not is_tracing() and rank != count:
        warnings.warn("polyfit: the fit is poorly conditioned", np.exceptions.RankWarning, 2)
    if not cov:
        return terms
    spread = vk.linalg.inv(design.T @ design) / (lengths[:, None] * lengths)
    spread = spread if values.ndim == 1 else spread[..., None]
    if cov == "unscaled":
        return terms, spread
    if len(points) <= count:
        raise ValueError(f"polyfit: a scaled covariance needs more than {count} points")
    return terms, spread * (residuals / (len(points) - count))


def _operator(
    function: Callable[[Any, Any], Any], plain: Callable[[Any, Any], Array], scales: bool = False
) -> tuple[Callable[[Any, Any], Any], Callable[[Any, Any], Any]]:
    """An operator of poly1d and its reflection. `plain` is that of the coefficients' array."""

    def method(self: Any, other: Any, order: int = 1) -> Any:
        if not scales or _is_object(other) or is_sequence(other):
            return function(*(self, other)[::order])
        return poly1d(plain(*(self.coeffs, other)[::order]))

    def reflected(self: Any, other: Any) -> Any:
        # As in NumPy, an array on the left takes a polynomial for its coefficients.
        return plain(other, self.coeffs) if isinstance(other, Array) else method(self, other, -1)

    return method, reflected


class poly1d:
    """A polynomial that can be called, and that has Python's arithmetic operators.

    `p[k]` is the coefficient of the kth power, and `/` by a polynomial is `polydiv`. Making one
    waits for the device, since leading zeros are dropped.

    Args:
        c_or_r: Its coefficients, with the highest power first.
        r: Whether those are its roots instead.
        variable: What `str` calls the variable; "x" by default.
    """

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        if _is_object(c_or_r):
            variable, r = variable or c_or_r.variable, False
        self._variable = variable or "x"
        self._coeffs = _trimmed(_coefficients("poly1d", poly(c_or_r) if r else c_or_r)[0])

    @property
    def coeffs(self) -> Array:
        """The coefficients, with the highest power first."""
        return self._coeffs

    @coeffs.setter
    def coeffs(self, value: Array) -> None:
        # `p.coeffs *= 2` ends by assigning the same array.
        if value is not self._coeffs:
            raise AttributeError("poly1d: the coefficients can be changed only in place")

    @property
    def order(self) -> int:
        """The degree."""
        return len(self._coeffs) - 1

    @property
    def variable(self) -> str:
        """What `str` calls the variable."""
        return self._variable

    @property
    def roots(self) -> Array:
        """See `vkops.roots`."""
        return roots(self._coeffs)

    c = coef = coefficients = coeffs
    r = roots
    o = order

    def deriv(self, m: SupportsIndex = 1) -> "poly1d":
        """See `vkops.polyder`."""
        return poly1d(polyder(self._coeffs, m))

    def integ(self, m: SupportsIndex = 1, k: ArrayLike = 0) -> "poly1d":
        """See `vkops.polyint`."""
        return poly1d(polyint(self._coeffs, m, k))

    def __call__(self, val: Any) -> Any:
        return polyval(self._coeffs, val)

    __add__, __radd__ = _operator(polyadd, operator.add)
    __sub__, __rsub__ = _operator(polysub, operator.sub)
    __mul__, __rmul__ = _operator(polymul, operator.mul, scales=True)
    __truediv__, __rtruediv__ = _operator(polydiv, operator.truediv, scales=True)

    def __pow__(self, val: Any) -> "poly1d":
        if is_sequence(val) or val != int(val) or val < 0:
            raise ValueError(f"poly1d: the exponent must be an integer from 0 on, not {val}")
        result = asarray([1], device=self._coeffs.device)
        for _ in range(int(val)):
            result = convolve(result, self._coeffs)
        return poly1d(result)

    def __neg__(self) -> "poly1d":
        return poly1d(-self._coeffs)

    def __pos__(self) -> "poly1d":
        return self

    def __eq__(self, other: Any) -> bool:
        return array_equal(self._coeffs, other.coeffs) if _is_object(other) else NotImplemented

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[Array]:
        return iter(self._coeffs)

    def __getitem__(self, power: SupportsIndex) -> Array:
        if 0 <= (k := operator.index(power)) <= self.order:
            return self._coeffs[self.order - k]
        return scalar_if_0d(zeros((), self._coeffs.dtype, device=self._coeffs.device))

    def __setitem__(self, power: SupportsIndex, value: ArrayLike) -> None:
        if (k := as_count("poly1d", "a power", power)) > self.order:
            self._coeffs = _padded(self._coeffs, k + 1)
        self._coeffs[self.order - k] = value

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._coeffs.__array__(dtype, copy)

    def __repr__(self) -> str:
        return repr(np.poly1d(np.asarray(self._coeffs.detach())))

    def __str__(self) -> str:
        return str(np.poly1d(np.asarray(self._coeffs.detach()), variable=self._variable))


def _is_object(p: object) -> bool:
    return isinstance(p, (poly1d, np.poly1d))


def _unwrapped(p: Any) -> Any:
    return p.coeffs if _is_object(p) else p


def _like(terms: Array, *given: object) -> Array | poly1d:
    return poly1d(terms) if any(map(_is_object, given)) else terms


def _coefficients(op: str, *polynomials: Any) -> list[Array]:
    arrays = [atleast_1d(each) for each in as_arrays(*map(_unwrapped, polynomials))]
    if any(each.ndim > 1 for each in arrays):
        raise ValueError(f"{op}: a polynomial must be 1-d (shapes {[x.shape for x in arrays]})")
    return arrays


def _padded(terms: Array, length: int) -> Array:
    if len(terms) == length:
        return terms
    return concat([zeros(length - len(terms), terms.dtype, device=terms.device), terms])


def _aligned(op: str, *polynomials: Any) -> list[Array]:
    arrays = _coefficients(op, *polynomials)
    return [_padded(each, max(map(len, arrays))) for each in arrays]


def _trimmed(terms: Array, negligible: float = 0) -> Array:
    """A view without the leading coefficients that are negligible, but with at least one."""
    if len(terms) < 2:
        return _padded(terms, 1)
    kept = ~(abs(terms) <= negligible) if negligible else terms != 0
    kept[-1] = True
    return terms[int(argmax(kept)) :]
