"""The rows of the accuracy table for vkops.special: references in mpmath, and where to sample."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from mpmath import mp  # type: ignore[import-untyped]
from numpy.typing import NDArray

Number: TypeAlias = Any
Values: TypeAlias = NDArray[Any]
Rng: TypeAlias = np.random.Generator
# Draws operands in double precision, for a float type.
Sampler: TypeAlias = Callable[[Rng, int, "np.finfo[Any]"], Any]

BITS = 128
# Up to this parameter, mpmath's own incomplete functions are quick.
MODERATE = 100


class Row(NamedTuple):
    """A function, its reference and its operands.

    Attributes:
        floor: Next to a zero, the error is in ULP of this, where it is larger than the result.
        kinds: "fc" if complex operands are measured too.
    """

    name: str
    reference: Callable[..., Number]
    sampler: Sampler
    floor: Callable[..., Any] = lambda *operands: 0
    kinds: str = "f"

    def operands(self, count: int, dtype: np.dtype[Any]) -> list[Values]:
        """A seeded sample. Complex numbers have sizes from 0.01 to 10."""
        rng = np.random.default_rng(0)
        if dtype.kind == "c":
            return [(np.geomspace(0.01, 10, count) * np.exp(7j * rng.random(count))).astype(dtype)]
        return list(np.atleast_2d(self.sampler(rng, count, np.finfo(dtype))).astype(dtype))

    def exact(self, *operands: Values) -> Values:
        """In long double."""
        with mp.workprec(BITS):
            points = zip(*(x.tolist() for x in operands), strict=True)
            values = [self.reference(*map(mp.mpmathify, point)) for point in points]
            real, imag = (np.array([_long(part(y)) for y in values]) for part in (mp.re, mp.im))
        exact: Values = real + 1j * imag if operands[0].dtype.kind == "c" else real
        return exact


def _long(x: Number) -> np.longdouble:
    if not mp.isfinite(x):
        return np.longdouble(float(x))
    fraction, exponent = mp.frexp(x)
    head = float(fraction)
    whole = np.longdouble(head) + float(fraction - head)
    return np.longdouble(np.ldexp(whole, max(min(exponent, 4000), -4000)))


def mixed(*samplers: Sampler) -> Sampler:
    """Equal shares of each."""

    def draw(rng: Rng, count: int, info: "np.finfo[Any]") -> Values:
        drawn = np.array([each(rng, count, info) for each in samplers])
        chosen: Values = np.choose(rng.integers(len(samplers), size=count), drawn)
        return chosen

    return draw


def even(low: float, high: float) -> Sampler:
    return lambda rng, count, info: rng.uniform(low, high, count)


def sizes(low: float = 0, high: float = np.inf) -> Sampler:
    """Of every magnitude between two that the float type has."""

    def draw(rng: Rng, count: int, info: "np.finfo[Any]") -> Values:
        least, most = max(low, 2 * float(info.tiny)), min(high, float(info.max) / 2)
        return np.exp(rng.uniform(math.log(least), math.log(most), count))

    return draw


def signed(sampler: Sampler) -> Sampler:
    return lambda rng, count, info: sampler(rng, count, info) * rng.choice([-1, 1], count)


def near(*points: float, side: int = 0) -> Sampler:
    def draw(rng: Rng, count: int, info: "np.finfo[Any]") -> Values:
        offsets = sizes(2 * float(info.eps), 0.3)(rng, count, info)
        found: Values = rng.choice(points, count) * (
            1 + offsets * (side or rng.choice([-1, 1], count))
        )
        return found

    return draw


def in_range(single: float, double: float) -> Sampler:
    """From 0 to where the function leaves the float type's range."""
    return lambda rng, count, info: rng.uniform(0, double if info.bits == 64 else single, count)


def together(*samplers: Sampler) -> Sampler:
    return lambda rng, count, info: [each(rng, count, info) for each in samplers]


SHAPES = mixed(sizes(1e-12, 1), even(0, 3), sizes(1, 200), sizes(100, 1e7))
DEVIATIONS = signed(mixed(even(0, 3), in_range(13, 37)))


def gamma_operands(rng: Rng, count: int, info: "np.finfo[Any]") -> list[Values]:
    a = SHAPES(rng, count, info)
    x = abs(a + np.sqrt(a + 1) * DEVIATIONS(rng, count, info))
    return [a, np.where(rng.random(count) < 0.8, x, sizes(1e-10, 1e3)(rng, count, info))]


def beta_operands(rng: Rng, count: int, info: "np.finfo[Any]") -> list[Values]:
    a, b = SHAPES(rng, count, info), SHAPES(rng, count, info)
    spread = np.sqrt((a + 1) * (b + 1) / (a + b + 2)) / (a + b + 2)
    x = a / (a + b) + spread * DEVIATIONS(rng, count, info)
    return [a, b, np.where((x > 0) & (x < 1 - info.eps), x, UNIT(rng, count, info))]


def close_pairs(rng: Rng, count: int, info: "np.finfo[Any]") -> list[Values]:
    x = sizes(1e-15, 1e15)(rng, count, info)
    return [x, x * mixed(near(1), sizes(1e-15, 1e15), even(0, 3))(rng, count, info)]


def beta_tail(a: Number, b: Number, x: Number, upper: bool = False) -> Number:
    """By the textbook's continued fraction, in the precision that its cancellations need."""
    with mp.workprec(5 * BITS):
        if x > (a + 1) / (a + b + 2):
            return beta_tail(b, a, 1 - x, not upper)
        if max(a, b) < MODERATE:
            tail = mp.betainc(a, b, 0, x, regularized=True)
            return 1 - tail if upper else tail
        c, d, fraction, change, m = mp.one, mp.zero, mp.one, mp.zero, 0
        while abs(change - 1) > mp.ldexp(1, -BITS - 20):
            change = mp.one
            for k, top in ((2 * m, -(a + m) * (a + b + m)), (2 * m + 1, (m + 1) * (b - m - 1))):
                term = top * x / ((a + k) * (a + k + 1))
                c, d = 1 + term / c, 1 / (1 + term * d)
                change *= c * d
            fraction, m = fraction * change, m + 1
        tail = x**a * (1 - x) ** b / (a * mp.beta(a, b) * fraction)
        return 1 - tail if upper else tail


def gamma_tail(a: Number, x: Number, upper: bool = False) -> Number:
    """For a large shape, as the limit of the beta distribution."""
    if a < MODERATE:
        return mp.gammainc(a, *((x, mp.inf) if upper else (0, x)), regularized=True)
    return beta_tail(a, mp.ldexp(1, 2 * BITS), mp.ldexp(x, -2 * BITS), upper)


def erfcx(x: Number) -> Number:
    with mp.workprec(2 * BITS):
        return 1 / (mp.sqrt(mp.pi) * x) if mp.re(x) > 1e12 else mp.erfc(x) * mp.exp(x * x)


def ndtr(x: Number) -> Number:
    return mp.erfc(-x / mp.sqrt(2)) / 2


def erfcinv(q: Number) -> Number:
    if q > 0.01:
        return mp.erfinv(1 - q)
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / q), mp.sqrt(-mp.log(q)))


def hurwitz(s: Number, q: Number) -> Number:
    """mpmath's own has an absolute tolerance."""
    with mp.workprec(BITS + int(s * mp.log(abs(q) + 1, 2))):
        return mp.zeta(s, q)


def bessel_rows(n: int) -> list[Row]:
    def amplitude(x: Values) -> Values:
        return np.where(abs(x) > 0.5, 0.5 / np.sqrt(abs(x)), 0)

    waves, growth = (
        mixed(sizes(), even(0, 4), even(0, 50)),
        mixed(sizes(0, 1), even(0, 10), OCTAVES),
    )
    anywhere = mixed(sizes(), even(0, 3), even(0, 20))
    return [
        Row(f"j{n}", lambda x: mp.besselj(n, x), signed(waves), amplitude),
        Row(f"y{n}", lambda x: mp.bessely(n, x), waves, amplitude),
        Row(f"i{n}", lambda x: mp.besseli(n, x), signed(growth)),
        Row(f"i{n}e", lambda x: mp.besseli(n, x) * mp.exp(-abs(x)), signed(anywhere)),
        Row(f"k{n}", lambda x: mp.besselk(n, x), growth),
        Row(f"k{n}e", lambda x: mp.besselk(n, x) * mp.exp(x), anywhere),
    ]


def log_beta(a: Number, b: Number) -> Number:
    with mp.workprec(3 * BITS):
        return mp.re(mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b))


OCTAVES = in_range(95, 720)
UNIT = mixed(sizes(0, 1), even(0, 1), near(1, side=-1), near(0.5))
LINE = signed(mixed(sizes(0, 1e30), even(0, 4), OCTAVES))
TAILS = signed(mixed(sizes(0, 1), even(0, 3), in_range(14, 38)))
GAMMAS = mixed(
    *(signed(sizes(0, 1)), even(-10, 10), even(0, 3), signed(in_range(36, 172))),
    near(1, 2, 1.4616321449683623, -0.5040830082644554, -1, -4),
)
BETAS = together(*[mixed(sizes(1e-20, 1e20), even(0, 10), sizes(1, 500), even(-10, 0))] * 2)
ZETAS = mixed(
    near(1, -2, -6), even(-3, 3), even(1, 60), signed(sizes(0, 1)), signed(in_range(60, 250))
)
SHIFTS = mixed(sizes(1e-3, 1e6), even(0, 20))

ROWS = [
    Row("gamma", mp.gamma, GAMMAS, kinds="fc"),
    Row("rgamma", mp.rgamma, GAMMAS, kinds="fc"),
    Row(
        "gammaln", lambda x: mp.re(mp.loggamma(x)), mixed(GAMMAS, GAMMAS, sizes()), lambda x: x < -2
    ),
    Row("loggamma", mp.loggamma, mixed(even(0, 10), sizes()), np.iscomplex, "fc"),
    Row(
        "digamma",
        mp.digamma,
        mixed(GAMMAS, GAMMAS, sizes()),
        lambda x: np.iscomplex(x) | (x.real < -1),
        "fc",
    ),
    Row(
        "polygamma",
        lambda n, x: (-1) ** (n + 1) * mp.factorial(n) * hurwitz(n + 1, x),
        together(lambda rng, count, info: rng.choice([1, 1, 2, 3, 7, 40], count), SHIFTS),
    ),
    Row(
        "beta",
        lambda a, b: mp.sign(mp.gamma(a) * mp.gamma(b) * mp.rgamma(a + b)) * mp.exp(log_beta(a, b)),
        BETAS,
    ),
    Row("betaln", log_beta, BETAS, lambda a, b: 1),
    Row("gammainc", gamma_tail, gamma_operands),
    Row("gammaincc", functools.partial(gamma_tail, upper=True), gamma_operands),
    Row("betainc", beta_tail, beta_operands),
    Row("betaincc", functools.partial(beta_tail, upper=True), beta_operands),
    Row("zeta(x)", mp.zeta, ZETAS),
    Row("zeta(x, q)", hurwitz, together(mixed(near(1, side=1), even(1, 6), even(1, 40)), SHIFTS)),
    Row("erf", mp.erf, TAILS, kinds="fc"),
    Row("erfc", mp.erfc, TAILS, kinds="fc"),
    Row("erfcx", erfcx, mixed(TAILS, TAILS, sizes()), kinds="fc"),
    Row("erfinv", mp.erfinv, signed(UNIT)),
    Row("erfcinv", erfcinv, mixed(UNIT, even(0, 2))),
    Row("ndtr", ndtr, TAILS, kinds="fc"),
    Row("ndtri", lambda p: -mp.sqrt(2) * erfcinv(2 * p), UNIT),
    Row(
        "log_ndtr",
        lambda x: mp.log1p(-ndtr(-x)) if mp.re(x) > 0 else mp.log(ndtr(x)),
        mixed(TAILS, signed(sizes(1, 1e15))),
        kinds="fc",
    ),
    *bessel_rows(0),
    *bessel_rows(1),
    Row("expit", lambda x: 1 / (1 + mp.exp(-x)), LINE),
    Row("logit", lambda p: mp.log(p / (1 - p)), UNIT),
    Row("log_expit", lambda x: -mp.log1p(mp.exp(-x)), LINE),
    Row("exprel", lambda x: mp.expm1(x) / x, LINE),
    Row("xlogy", lambda x, y: x * mp.log(y), together(even(-9, 9), mixed(sizes(), near(1)))),
    Row(
        "xlog1py", lambda x, y: x * mp.log1p(y), together(even(-9, 9), mixed(sizes(), even(-1, 1)))
    ),
    Row("entr", lambda x: -x * mp.log(x), mixed(UNIT, sizes())),
    Row("rel_entr", lambda x, y: x * mp.log(x / y), close_pairs),
    Row("kl_div", mp.workprec(2 * BITS)(lambda x, y: x * mp.log(x / y) - x + y), close_pairs),
]
