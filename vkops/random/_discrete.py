"""The discrete distributions."""

import math
from collections.abc import Callable
from typing import Any, SupportsIndex

from vkops import _dtypes
from vkops._array import Array, ArrayLike
from vkops._dtypes import DType
from vkops._layout import ShapeLike
from vkops._ops.arguments import as_count
from vkops._ops.creation import ascontiguousarray, zeros_like
from vkops._ops.elementwise.choice import maximum, minimum, where
from vkops._ops.elementwise.exponentials import exp, expm1, log, log1p
from vkops._ops.elementwise.rounding import floor
from vkops._ops.joining import concat, stack
from vkops._ops.manipulation import broadcast_to
from vkops.random._call import NOT_NEGATIVE, PROBABILITY, Call, Domain
from vkops.random._stream import Stream

URN = Domain("must be below 10^9", lambda x: x >= 10**9)
_POSSIBLE = Domain("must be in (0, 1]", lambda x: ~((x > 0) & (x <= 1)))
# A mean must leave room for so many deviations below the end of the integers.
_DEVIATIONS = 10


class Discrete(Stream):
    """The methods that give integers, of the default dtype. Their parameters broadcast."""

    __slots__ = ()

    def binomial(self, n: ArrayLike, p: ArrayLike, size: ShapeLike | None = None) -> Array:
        """The successes in `n` trials, each with a chance `p`."""
        call = Call.of_counts("binomial", self._state, {"n": n}, p=p).broadcast(size)
        call.require_on_host(n=NOT_NEGATIVE, p=PROBABILITY)
        parameters = call.operand("n"), call.operand("p")
        invalid = "n cannot be negative, and p must be in [0, 1]"
        return call.result(call.sample("binomial", *parameters, invalid=invalid))

    def geometric(self, p: ArrayLike, size: ShapeLike | None = None) -> Array:
        """The trials up to and with the first success, each with a chance `p`."""
        call = Call.of_counts("geometric", self._state, {}, p=p).broadcast(size)
        return _trials(call, log1p(-call.require(p=_POSSIBLE)["p"]))

    def logseries(self, p: ArrayLike, size: ShapeLike | None = None) -> Array:
        """Integers k from 1 on, with chances in proportion to p^k / k."""
        call = Call.of_counts("logseries", self._state, {}, p=p).broadcast(size)
        call.require(p=Domain("must be in [0, 1)", lambda x: ~((x >= 0) & (x < 1))))
        # Kemp (1981): it is geometric, with a chance of (1 - p)^u.
        log_chance = call.uniform() * log1p(-call["p"])
        near_one, near_zero = log(-expm1(log_chance)), log1p(-exp(log_chance))
        return _trials(call, where(log_chance > -1, near_one, near_zero))

    def multinomial(self, n: ArrayLike, pvals: ArrayLike, size: ShapeLike | None = None) -> Array:
        """How often each outcome comes in `n` trials, along a last axis.

        The last axis of `pvals` has their chances. The last outcome takes what the others leave.
        """
        call = Call.of_counts("multinomial", self._state, {"n": n}, pvals=pvals)
        if (shape := call.operand("pvals").shape)[-1:] in ((), (0,)):
            raise ValueError(f"multinomial: pvals must have a last axis with items, not {shape}")
        call.broadcast(size, "pvals").require(n=NOT_NEGATIVE, pvals=PROBABILITY)
        most = 1 + _rounding_of(pvals, call.real)
        call.refuse("pvals[:-1] sum to more than 1", lambda x: x[..., :-1].sum(-1) > most, "pvals")
        others = call["pvals"][..., :-1]
        chances = concat([others, maximum(1 - others.sum(-1, keepdims=True), 0)], axis=-1)

        def to_left(counts: Array, left: Array, right: Array) -> Array:
            share = where(right == 0, 1, left / (left + right))
            return call.sample("binomial", counts, share, shape=counts.shape)

        return _dealt(broadcast_to(call["n"], call.shape), chances, to_left)

    def negative_binomial(self, n: ArrayLike, p: ArrayLike, size: ShapeLike | None = None) -> Array:
        """The failures before success `n`, which need not be whole, in trials with a chance `p`."""
        call = Call.of_counts("negative_binomial", self._state, {}, n=n, p=p).broadcast(size)
        call.require(n=Domain("must be above 0", lambda x: ~(x > 0)), p=_POSSIBLE)
        most = _greatest_mean(call)
        call.refuse(
            f"n is too large or p too small for {call.dtype}",
            lambda n, p: (1 - p) / p * (n + _DEVIATIONS * n**0.5) > most,
            "n",
            "p",
        )
        mean = call.gamma(call["n"]) * ((1 - call["p"]) / call["p"])
        return call.result(call.sample("poisson", minimum(mean, most), most))

    def poisson(self, lam: ArrayLike = 1.0, size: ShapeLike | None = None) -> Array:
        """The numbers of independent events, of which `lam` are expected."""
        call = Call.of_counts("poisson", self._state, {}, lam=lam).broadcast(size)
        most = _greatest_mean(call)
        domain = Domain(f"must be in [0, {most:.4g}]", lambda x: ~((x >= 0) & (x <= most)))
        mean = call.require_on_host(lam=domain).operand("lam")
        return call.result(call.sample("poisson", mean, most, invalid=f"lam {domain.phrase}"))

    def zipf(self, a: ArrayLike, size: ShapeLike | None = None) -> Array:
        """Integers k from 1 to the dtype's end, with chances in proportion to k^-a."""
        call = Call.of_counts("zipf", self._state, {}, a=a).broadcast(size)
        call.require(a=Domain("must be above 1", lambda x: ~(x > 1)))
        return call.result(call.sample("zipf", call.operand("a")))

    def _hypergeometric(
        self,
        ngood: ArrayLike,
        nbad: ArrayLike,
        nsample: ArrayLike,
        size: ShapeLike | None,
        limits: dict[str, Domain],
    ) -> Array:
        counts = {"ngood": ngood, "nbad": nbad, "nsample": nsample}
        call = Call.of_counts("hypergeometric", self._state, counts).broadcast(size)
        call.require(**limits).refuse(
            "ngood and nbad cannot be negative, and nsample must be from 0 to their sum",
            lambda good, bad, n: (good < 0) | (bad < 0) | (n < 0) | (good + bad < n),
            *counts,
        )
        return call.result(call.sample("hypergeometric", *map(call.operand, counts)))

    def _multivariate_hypergeometric(
        self, colors: ArrayLike, nsample: SupportsIndex, size: ShapeLike | None
    ) -> Array:
        op = "multivariate_hypergeometric"
        counts = {"colors": colors, "nsample": as_count(op, "nsample", nsample)}
        call = Call.of_counts(op, self._state, counts)
        if len(shape := call.operand("colors").shape) != 1:
            raise ValueError(f"{op}: colors must be 1-d, not of shape {shape}")
        # A sum that overflows has a running sum below 0.
        fits = Domain("and their sum must be counts", lambda x: (x < 0) | (x.cumsum() < 0))
        call.broadcast(size, "colors").require(colors=fits)
        call.refuse("nsample is above the sum of colors", lambda x, n: x.sum() < n, *counts)

        def to_left(drawn: Array, left: Array, right: Array) -> Array:
            return call.sample("hypergeometric", left, right, drawn, shape=drawn.shape)

        return _dealt(broadcast_to(call["nsample"], call.shape), call["colors"], to_left)


def _greatest_mean(call: Call) -> Any:
    end = 2.0 ** (8 * call.dtype.itemsize - 1)
    return call.real.type(end - _DEVIATIONS * math.sqrt(end))


def _rounding_of(chances: object, real: DType) -> float:
    """How far above 1 rounding alone may take the sum of these chances."""
    stored: Any = getattr(chances, "dtype", None)
    coarsest = stored if stored in (*_dtypes.NARROW, _dtypes.float32) else real
    return max(1e-12, 4 * float(_dtypes.limits_of(coarsest).eps))


def _trials(call: Call, log_failure: Array) -> Array:
    """Geometric variates, by inversion. The cast saturates."""
    return call.result(floor(call.exponential() / abs(log_failure)) + 1)


def _dealt(total: Array, weights: Array, to_left: Callable[[Array, Array, Array], Array]) -> Array:
    """Deals each total among the bins of a last axis, by halves: log(bins) draws in all.

    `to_left(counts, left, right)` draws how many go to the first of two parts with such weights.
    """
    bins = weights.shape[-1]
    if bins <= 1:
        return broadcast_to(total[..., None], (*total.shape, bins)).copy()
    if bins % 2:
        weights = concat([weights, zeros_like(weights[..., :1])], axis=-1)
    left, right = weights[..., ::2], weights[..., 1::2]
    pairs = _dealt(total, left + right, to_left)
    first = to_left(pairs, left, right)
    both = stack([first, pairs - first], axis=-1).reshape(*total.shape, weights.shape[-1])
    return ascontiguousarray(both[..., :bins])
