"""The constants and polynomials of shaders/math/special/."""

import functools
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from mpmath import mp  # type: ignore[import-untyped]

from .fitting import FLOAT, Format, Number, Series, fit, polynomial, wrapped

# Enough for a function's values, though not for the sums of a fit.
VALUE_BITS = 128

Function = Callable[[Number], Number]


def series(
    name: str,
    formula: str,
    exact: Function,
    bounds: tuple[Number, Number],
    variable: Function,
    factor: Function = lambda x: 1,
    head: Function = lambda x: 0,
    tolerance: float = 0.25,
) -> Series:
    low, high = bounds
    rounded = mp.workprec(VALUE_BITS)(exact)
    return Series(name, formula, rounded, head, factor, high, low, variable, tolerance, False)


def table(name: str, values: Iterable[Number], form: Format) -> str:
    literals = wrapped(", ".join(map(form.literal, values)) + "};", "    ")
    return f"const {form.scalar} {name}_{np.finfo(form.dtype).bits}[] = {{\n{literals}"


def square(x: Number) -> Number:
    return x * x


def same(x: Number) -> Number:
    return x


def stirling_error(x: Number) -> Number:
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def gamma(form: Format) -> Iterator[str | Series]:
    root, negative_root = mp.findroot(mp.digamma, 1.46), mp.findroot(mp.digamma, (-0.51, -0.5))
    yield form.constant("LOG_TWO_PI", mp.log(2 * mp.pi))
    yield form.constant("DIGAMMA_ROOT", root - 1)
    yield form.constant("DIGAMMA_NEGATIVE_ROOT", negative_root)
    yield "// The error of Stirling's formula is P(1 / x^2) / x from 8 on. Lowest power first."
    far = series("", "", lambda w: stirling_error(1 / w), (0, 0.125), square, same, tolerance=1)
    yield table("STIRLING", fit(far, form), form)
    yield "// B(2k) / (2k)!, from k = 1 on."
    orders = range(2, 12 if form is FLOAT else 24, 2)
    yield table("BERNOULLI", (mp.bernoulli(k) / mp.factorial(k) for k in orders), form)
    yield series(
        "stirling",
        "The error of Stirling's formula = P((x - 3) / (x + 3)) / (x + 3)",
        stirling_error,
        (1, 8),
        lambda x: (x - 3) / (x + 3),
        lambda x: 1 / (x + 3),
        tolerance=2,
    )
    yield series(
        "sin_pi",
        "sin(pi x) / pi = x + x^3 P(x^2)",
        lambda x: mp.sinpi(x) / mp.pi,
        (0, 0.5),
        square,
        lambda x: x**3,
        same,
    )
    yield series(
        "log_gamma",
        "log gamma(1 + x) = x (x - 1) P(x - 1/2)",
        lambda x: mp.loggamma(1 + x),
        (0, 1),
        lambda x: x - 0.5,
        lambda x: x * (x - 1),
    )
    yield series(
        "digamma",
        "digamma(1 + x) = (x - DIGAMMA_ROOT) P(x - 1/2)",
        lambda x: mp.digamma(1 + x),
        (0, 1),
        lambda x: x - 0.5,
        lambda x: x + 1 - root,
    )
    yield series(
        "negative_digamma",
        "digamma(x) = (x - DIGAMMA_NEGATIVE_ROOT) P(x + 1/2)",
        mp.digamma,
        (-0.625, -0.375),
        lambda x: x + 0.5,
        lambda x: x - negative_root,
    )
    yield series(
        "far_digamma",
        "digamma(1 / x) = -log(x) - x / 2 - x^2 P(x^2)",
        lambda w: mp.digamma(1 / w),
        (0, 0.125),
        square,
        lambda w: -w * w,
        head=lambda w: -mp.log(w) - w / 2,
    )
    yield series(
        "zeta",
        "(x - 1) zeta(x) = 1/2 + x P(x)",
        lambda x: (x - 1) * mp.zeta(x),
        (-0.5, 1),
        same,
        same,
        lambda x: 0.5,
    )


def erfcx(x: Number) -> Number:
    return mp.erfc(x) * mp.exp(x * x)


def tail_root(v: Number) -> Number:
    """The x for which erfc(x) = exp(-w), over sqrt(w), where w = exp(v)."""
    w = mp.exp(v)
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) + w, mp.sqrt(w), tol=1e-50) / mp.sqrt(w)


def weideman(terms: int, scale: Number) -> Iterator[Number]:
    """The Fourier coefficients of (L^2 + t^2) exp(-t^2), where t = L tan(angle / 2)."""
    count = 8 * terms
    turns = [(mp.mpf(k) + 0.5) / count for k in range(count)]
    squares = [(scale * mp.tan(mp.pi * turn / 2)) ** 2 for turn in turns]
    values = [(scale**2 + each) * mp.exp(-each) for each in squares]
    for n in range(1, terms + 1):
        yield mp.fdot(values, [mp.cospi(n * turn) for turn in turns]) / count


def error(form: Format) -> Iterator[str | Series]:
    terms, scale, reach = (18, 3.5, 4.65) if form is FLOAT else (42, 5.5, 6.62)
    yield form.constant("INVERSE_ROOT_PI", 1 / mp.sqrt(mp.pi))
    yield form.constant("WEIDEMAN_SCALE", mp.mpf(scale))
    yield "// Weideman's polynomial for erfcx of a complex number. Lowest power first."
    yield table("WEIDEMAN", weideman(terms, mp.mpf(scale)), form)
    yield series(
        "near_erfcx",
        "1 / erfcx(x) = 1 + x P(x - 1)",
        lambda x: 1 / erfcx(x),
        (0, 2),
        lambda x: x - 1,
        same,
        lambda x: 1,
    )
    yield series(
        "far_erfcx",
        "1 / (sqrt(pi) erfcx(z)) - z = x P(x - 1/8), where x = 1 / (z + 2)",
        lambda w: 1 / (mp.sqrt(mp.pi) * erfcx(1 / w - 2)) - (1 / w - 2),
        (0, 0.25),
        lambda w: w - 0.125,
        same,
        tolerance=2,
    )
    yield series(
        "erfinv",
        "erfinv(x) = x + x P(x^2 - 1/4)",
        mp.erfinv,
        (0, 0.75),
        lambda x: x * x - 0.25,
        same,
        same,
    )
    yield series(
        "erfcinv",
        "erfcinv(exp(-w)) / sqrt(w) = 1 + P(x - 3), where x = log(w)",
        tail_root,
        (0.32, reach),
        lambda v: v - 3,
        head=lambda v: 1,
    )


@functools.cache
def hankel(order: int, x: Number) -> Number:
    """J + iY, less the decay and the turning that it has at infinity."""
    turning = mp.expj(x - mp.pi * (2 * order + 1) / 4)
    return mp.mpc(mp.besselj(order, x), mp.bessely(order, x)) * mp.sqrt(x) / turning


def bessel_of_order(n: int) -> Iterator[Series]:
    def power(x: Number) -> Number:
        return x**n

    def leading(x: Number) -> Number:
        return (x / 2) ** n

    def y_rest(x: Number) -> Number:
        return mp.bessely(n, x) - 2 / mp.pi * (mp.log(x) * mp.besselj(n, x) - n / x)

    def k_rest(x: Number) -> Number:
        return mp.besselk(n, x) + (-1) ** n * mp.log(x) * mp.besseli(n, x) - n / x

    def far(name: str, formula: str, exact: Function, start: int, shift: int) -> Series:
        """A function of z from `start` on, which tends to a constant."""
        reach = 1 / (start + shift)
        formula = f"{formula} = P(x - {reach / 2}), where x = 1 / (z + {shift})"
        return series(
            name, formula, lambda w: exact(1 / w - shift), (0, reach), lambda w: w - reach / 2
        )

    for kind, function, reach in (("j", mp.besselj, 2), ("i", mp.besseli, 8)):
        yield series(
            f"{kind}{n}",
            f"{kind}{n}(x) = (x / 2)^{n} (1 + x^2 P(x^2))",
            functools.partial(function, n),
            (0, reach),
            square,
            lambda x: leading(x) * x * x,
            head=leading,
        )
    # The head keeps the sum from zero, so that the tolerance is absolute.
    yield series(
        f"y{n}",
        f"y{n}(x) = 2 / pi (log(x) j{n}(x) - {n} / x) + x^{n} P(x^2)",
        lambda x: y_rest(x) + power(x),
        (0, 2),
        square,
        power,
        power,
        tolerance=0.1,
    )
    yield series(
        f"k{n}",
        f"k{n}(x) = {'-' * (1 - n)}log(x) i{n}(x) + {n} / x + x^{n} P(x^2)",
        k_rest,
        (0, 1),
        square,
        power,
    )
    yield far(f"modulus{n}", f"sqrt(z) |j{n}(z) + i y{n}(z)|", lambda x: abs(hankel(n, x)), 2, 2)
    yield far(
        f"phase{n}",
        f"(z + 2) (the angle of j{n}(z) + i y{n}(z) - z + {2 * n + 1} pi / 4)",
        lambda x: (x + 2) * mp.arg(hankel(n, x)),
        2,
        2,
    )
    yield far(
        f"far_i{n}",
        f"sqrt(z) i{n}e(z)",
        lambda x: mp.sqrt(x) * mp.besseli(n, x) / mp.exp(x),
        8,
        8,
    )
    yield far(
        f"far_k{n}",
        f"sqrt(z) k{n}e(z)",
        lambda x: mp.sqrt(x) * mp.besselk(n, x) * mp.exp(x),
        1,
        3,
    )


def bessel(form: Format) -> Iterator[str | Series]:
    yield from bessel_of_order(0)
    yield from bessel_of_order(1)


def declarations(family: Callable[[Format], Iterator[str | Series]], form: Format) -> Iterator[str]:
    for each in family(form):
        yield each if isinstance(each, str) else polynomial(each, form)
