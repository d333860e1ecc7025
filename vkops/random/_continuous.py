"""The continuous distributions, from uniform, normal, exponential and gamma variates."""

import importlib
import math
import warnings
from typing import Any, TypeAlias

from numpy.typing import DTypeLike

from vkops._array import Array, ArrayLike
from vkops._kernels.random.draws import BRANCHING
from vkops._layout import ShapeLike, as_shape
from vkops._ops.data_types import finfo
from vkops._ops.elementwise.arithmetic import square
from vkops._ops.elementwise.choice import clip, maximum, minimum, where
from vkops._ops.elementwise.exponentials import exp, expm1, log, log1p, sqrt
from vkops._ops.elementwise.trigonometry import tan
from vkops._ops.statistics.arguments import unless_any
from vkops._tracing import is_tracing
from vkops.random._call import NOT_NEGATIVE, POSITIVE, Call
from vkops.random._stream import Stream

Size: TypeAlias = ShapeLike | None
Floats: TypeAlias = DTypeLike | None


class Continuous(Stream):
    """The methods that give floats. Their parameters broadcast, and promote as `normal`'s do."""

    __slots__ = ()

    def _floats(self, op: str, size: Size, dtype: Floats, **parameters: Any) -> Call:
        return Call.of_floats(op, self._state, dtype, **parameters).broadcast(size)

    def _standard_exponential(self, size: Size, dtype: Floats) -> Array:
        call = self._floats("standard_exponential", size, dtype)
        return call.result(call.exponential())

    def _gamma(
        self, op: str, shape: ArrayLike, scale: ArrayLike, size: Size, dtype: Floats
    ) -> Array:
        call = self._floats(op, size, dtype, shape=shape, scale=scale)
        call.require_on_host(shape=NOT_NEGATIVE, scale=NOT_NEGATIVE)
        invalid, factor = "shape and scale cannot be negative", call.operand("scale")
        if isinstance(factor, Array) and factor.requires_grad:
            call.require(scale=NOT_NEGATIVE)
            standard = call.sample(
                "gamma", call.operand("shape"), call.real.type(1), invalid=invalid
            )
            return call.result(standard * call["scale"])
        return call.result(call.sample("gamma", call.operand("shape"), factor, invalid=invalid))

    def beta(self, a: ArrayLike, b: ArrayLike, size: Size = None, *, dtype: Floats = None) -> Array:
        """Floats in [0, 1], with a density in proportion to x^(a - 1) (1 - x)^(b - 1)."""
        call = self._floats("beta", size, dtype, a=a, b=b)
        call.require(a=POSITIVE, b=POSITIVE)
        return call.result(1 / (1 + _gamma_ratio(call, call["b"], call["a"])))

    def chisquare(self, df: ArrayLike, size: Size = None, *, dtype: Floats = None) -> Array:
        """Sums of the squares of `df` standard normals; `df` need not be whole."""
        call = self._floats("chisquare", size, dtype, df=df)
        call.require(df=POSITIVE)
        return call.result(2 * call.gamma(call["df"] / 2))

    def dirichlet(self, alpha: ArrayLike, size: Size = None, *, dtype: Floats = None) -> Array:
        """Shares that sum to 1 on a new last axis, with means in proportion to a 1-d `alpha`."""
        call = Call.of_floats("dirichlet", self._state, dtype, alpha=alpha)
        if len(row := call.operand("alpha").shape) != 1:
            raise ValueError(f"dirichlet: alpha must be 1-d, not of shape {row}")
        call.broadcast((*as_shape(() if size is None else size, "dirichlet"), *row))
        weights = call.require(alpha=NOT_NEGATIVE)["alpha"]
        if weights.size == 0:
            return call.result(call.uniform())
        # As in `_gamma_ratio`, with the greatest power of each row divided out.
        most = minimum(weights.max(), 1)
        logs = -call.exponential() * (most / weights)
        gammas = call.gamma(weights + 1) * exp((logs - logs.max(-1, keepdims=True)) / most)
        return call.result(where(weights == 0, 0, gammas / gammas.sum(-1, keepdims=True)))

    def exponential(
        self, scale: ArrayLike = 1.0, size: Size = None, *, dtype: Floats = None
    ) -> Array:
        """Waiting times with mean `scale`."""
        call = self._floats("exponential", size, dtype, scale=scale)
        call.require(scale=NOT_NEGATIVE)
        return call.result(call.exponential() * call.operand("scale"))

    def f(
        self, dfnum: ArrayLike, dfden: ArrayLike, size: Size = None, *, dtype: Floats = None
    ) -> Array:
        """Snedecor's F: ratios of two chi-squares, each over its degrees of freedom."""
        call = self._floats("f", size, dtype, dfnum=dfnum, dfden=dfden)
        call.require(dfnum=POSITIVE, dfden=POSITIVE)
        above, below = call["dfnum"], call["dfden"]
        return call.result(_gamma_ratio(call, above / 2, below / 2) * (below / above))

    def gamma(
        self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None, *, dtype: Floats = None
    ) -> Array:
        """Floats with a density in proportion to x^(shape - 1) exp(-x / scale)."""
        return self._gamma("gamma", shape, scale, size, dtype)

    def gumbel(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: Floats = None,
    ) -> Array:
        """The extreme-value distribution of maxima, with mode `loc`."""
        call = self._floats("gumbel", size, dtype, loc=loc, scale=scale)
        call.require(scale=NOT_NEGATIVE)
        return call.result(call["loc"] - call["scale"] * log(call.exponential()))

    def laplace(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: Floats = None,
    ) -> Array:
        """Floats whose distance from `loc`, to either side, is exponential with mean `scale`."""
        call = self._floats("laplace", size, dtype, loc=loc, scale=scale)
        call.require(scale=NOT_NEGATIVE)
        return call.result(call["loc"] + call["scale"] * (call.exponential() - call.exponential()))

    def logistic(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: Floats = None,
    ) -> Array:
        """Floats whose distribution function is the sigmoid of (x - loc) / scale."""
        call = self._floats("logistic", size, dtype, loc=loc, scale=scale)
        call.require(scale=NOT_NEGATIVE)
        odds = call.exponential() / call.exponential()
        return call.result(call["loc"] + call["scale"] * log(odds))

    def lognormal(
        self,
        mean: ArrayLike = 0.0,
        sigma: ArrayLike = 1.0,
        size: Size = None,
        *,
        dtype: Floats = None,
    ) -> Array:
        """Floats whose logarithm is normal, with that `mean` and deviation `sigma`."""
        call = self._floats("lognormal", size, dtype, mean=mean, sigma=sigma)
        call.require(sigma=NOT_NEGATIVE)
        return call.result(exp(call["mean"] + call["sigma"] * call.normal()))

    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
        dtype: Floats = None,
    ) -> Array:
        """Normal vectors on a new last axis, with a 1-d `mean` and the covariance matrix `cov`.

        `method` factors `cov`: "svd", "eigh", or "cholesky" if it is positive definite. With the
        first two, one that is not positive semidefinite within `tol` is met as `check_valid` says:
        "warn", "raise" or "ignore". That waits for the device; under `jit` there is no warning.
        """
        op = "multivariate_normal"
        if check_valid not in ("warn", "raise", "ignore"):
            raise ValueError(
                f'check_valid must be "warn", "raise" or "ignore", not {check_valid!r}'
            )
        call = Call.of_floats(op, self._state, dtype, mean=mean, cov=cov)
        center, spread = call["mean"], call["cov"]
        if center.ndim != 1 or spread.shape != 2 * center.shape:
            raise ValueError(f"{op}: shapes {center.shape} and {spread.shape} are no mean and cov")
        call.shape = (*as_shape(() if size is None else size, op), len(center))
        root = _square_root(spread, method)
        if method != "cholesky" and check_valid != "ignore" and spread.size:
            rounding = 30 * len(center) * float(finfo(call.real).eps) * abs(spread).max()
            failed = abs(root @ root.T - spread) > tol * (1 + abs(spread)) + rounding
            message = f"{op}: the covariance is not symmetric and positive semidefinite"
            if check_valid == "raise":
                root = unless_any(failed, root, ValueError(message))
            elif not is_tracing() and failed.any():
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        return call.result(center + call.normal() @ root.T)

    def noncentral_chisquare(
        self, df: ArrayLike, nonc: ArrayLike, size: Size = None, *, dtype: Floats = None
    ) -> Array:
        """Sums of the squares of `df` unit normals, whose squared means sum to `nonc`."""
        call = self._floats("noncentral_chisquare", size, dtype, df=df, nonc=nonc)
        call.require(df=POSITIVE, nonc=NOT_NEGATIVE)
        freedom, extra = _noncentral_parts(call, call["df"], call["nonc"])
        return call.result(2 * call.gamma(freedom / 2) + extra)

    def noncentral_f(
        self,
        dfnum: ArrayLike,
        dfden: ArrayLike,
        nonc: ArrayLike,
        size: Size = None,
        *,
        dtype: Floats = None,
    ) -> Array:
        """As `f`, with a noncentral chi-square in the numerator."""
        call = self._floats("noncentral_f", size, dtype, dfnum=dfnum, dfden=dfden, nonc=nonc)
        call.require(dfnum=POSITIVE, dfden=POSITIVE, nonc=NOT_NEGATIVE)
        above, below = call["dfnum"], call["dfden"]
        freedom, extra = _noncentral_parts(call, above, call["nonc"])
        ratio = _gamma_ratio(call, freedom / 2, below / 2, extra / 2)
        return call.result(ratio * (below / above))

    def pareto(self, a: ArrayLike, size: Size = None, *, dtype: Floats = None) -> Array:
        """Pareto's second kind (Lomax): floats that pass x with a chance of (1 + x)^-a."""
        call = self._floats("pareto", size, dtype, a=a)
        call.require(a=POSITIVE)
        return call.result(expm1(call.exponential() / call["a"]))

    def power(self, a: ArrayLike, size: Size = None, *, dtype: Floats = None) -> Array:
        """Floats in [0, 1] that are below x with a chance of x^a."""
        call = self._floats("power", size, dtype, a=a)
        call.require(a=POSITIVE)
        return call.result(exp(-call.exponential() / call["a"]))

    def rayleigh(self, scale: ArrayLike = 1.0, size: Size = None, *, dtype: Floats = None) -> Array:
        """The lengths of vectors of two normals with deviation `scale`."""
        call = self._floats("rayleigh", size, dtype, scale=scale)
        call.require(scale=NOT_NEGATIVE)
        return call.result(call["scale"] * sqrt(2 * call.exponential()))

    def standard_cauchy(self, size: Size = None, *, dtype: Floats = None) -> Array:
        """The tangents of uniform angles."""
        call = self._floats("standard_cauchy", size, dtype)
        return call.result(tan(math.pi * (call.uniform() - 0.5)))

    def standard_t(self, df: ArrayLike, size: Size = None, *, dtype: Floats = None) -> Array:
        """Student's t with `df` degrees of freedom."""
        call = self._floats("standard_t", size, dtype, df=df)
        call.require(df=POSITIVE)
        half = call["df"] / 2
        # The gamma variate is in two factors, as in `_gamma_ratio`.
        spread = sqrt(half / call.gamma(half + 1)) * exp(call.exponential() / call["df"])
        return call.result(call.normal() * spread)

    def triangular(
        self,
        left: ArrayLike,
        mode: ArrayLike,
        right: ArrayLike,
        size: Size = None,
        *,
        dtype: Floats = None,
    ) -> Array:
        """Floats whose density rises in a line from `left` to `mode`, and falls so to `right`."""
        call = self._floats("triangular", size, dtype, left=left, mode=mode, right=right)
        call.refuse(
            "left <= mode <= right must hold, with left below right",
            lambda low, peak, high: (low > peak) | (peak > high) | (low == high),
            "left",
            "mode",
            "right",
        )
        low, peak, high, u = call["left"], call["mode"], call["right"], call.uniform()
        width = high - low
        rising, falling = (peak - low) / width, (high - peak) / width
        is_left = u < rising
        reach = width * sqrt(where(is_left, u * rising, (1 - u) * falling))
        return call.result(clip(where(is_left, low + reach, high - reach), low, high))

    def vonmises(
        self, mu: ArrayLike, kappa: ArrayLike, size: Size = None, *, dtype: Floats = None
    ) -> Array:
        """Angles in [-pi, pi], with a density in proportion to exp(kappa cos(x - mu))."""
        call = self._floats("vonmises", size, dtype, mu=mu, kappa=kappa)
        call.require(kappa=NOT_NEGATIVE)
        angles = call["mu"] + call.sample("von_mises", call.operand("kappa"))
        wrapped = (angles + math.pi) % math.tau - math.pi
        return call.result(where(abs(angles) <= math.pi, angles, wrapped))

    def wald(
        self, mean: ArrayLike, scale: ArrayLike, size: Size = None, *, dtype: Floats = None
    ) -> Array:
        """The inverse Gaussian distribution, whose variance is mean^3 / scale."""
        call = self._floats("wald", size, dtype, mean=mean, scale=scale)
        call.require(mean=POSITIVE, scale=POSITIVE)
        # Michael, Schucany and Haas (1976): the two roots are the mean over and times `ratio`.
        centre = call["mean"]
        w = square(call.normal()) * (centre / (2 * call["scale"]))
        ratio = _branching(1 + w + sqrt(w) * sqrt(w + 2))
        is_greater = call.exponential() > log1p(ratio)
        return call.result(where(is_greater, centre * ratio, centre / ratio))

    def weibull(self, a: ArrayLike, size: Size = None, *, dtype: Floats = None) -> Array:
        """Floats that pass x with a chance of exp(-x^a)."""
        call = self._floats("weibull", size, dtype, a=a)
        call.require(a=NOT_NEGATIVE)
        shape = call["a"]
        return call.result(where(shape == 0, 0, call.exponential() ** (1 / shape)))


def _branching(x: Array) -> Array:
    return BRANCHING(x) if x.requires_grad else x


def _square_root(cov: Array, method: str) -> Array:
    """A matrix whose product with its transpose is `cov`."""
    # Here, so that importing vkops.random, as vkops.nn does, does not load the factorizations.
    linalg = importlib.import_module("vkops.linalg")
    if method == "cholesky":
        lower: Array = linalg.cholesky(cov)
        return lower
    if method == "eigh":
        values, vectors = linalg.eigh(cov)
    elif method == "svd":
        vectors, values, _ = linalg.svd(cov)
    else:
        raise ValueError(f'method must be "svd", "eigh" or "cholesky", not {method!r}')
    root: Array = vectors * sqrt(abs(values))
    return root


def _gamma_ratio(call: Call, above: Array, below: Array, extra: Array | None = None) -> Array:
    """A gamma variate of shape `above`, plus `extra`, over one of shape `below`.

    One of a small shape a often underflows, which would give 0 / 0. So each is one of shape a + 1
    times u^(1 / a), and those powers are divided by their logarithms.
    """
    most, wait = minimum(maximum(above, below), 1), call.exponential()
    power = exp((wait * (most / below) - call.exponential() * (most / above)) / most)
    numerator = call.gamma(above + 1) * power
    if extra is not None:
        numerator = numerator + where(extra == 0, 0, extra * exp(wait / below))
    return numerator / call.gamma(below + 1)


def _noncentral_parts(call: Call, df: Array, nonc: Array) -> tuple[Array, Array]:
    """The degrees of a central chi-square, and what to add to it for a noncentral one.

    That has two more degrees for each arrival of a Poisson process within nonc / 2. After the
    first, one of the two is a normal's square, which takes all the noncentrality that is left.
    """
    left = _branching(nonc - 2 * call.exponential())
    extra = square(call.normal() + sqrt(maximum(left, 0)))
    return where(left <= 0, df, df + 1), where(left <= 0, 0, extra)
