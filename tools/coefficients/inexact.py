"""The constants and polynomials of shaders/math/inexact/."""

from collections.abc import Callable, Iterator

import numpy as np
from mpmath import mp  # type: ignore[import-untyped]

from .fitting import Format, Number, Series, polynomial, wrapped


def odd(name: str, exact: Callable[[Number], Number], high: Number) -> Series:
    return Series(name, f"{name}(x) = x + x^3 P(x^2)", exact, lambda x: x, lambda x: x**3, high)


def all_series(form: Format) -> Iterator[Series]:
    half_ln2, eighth_turn, log_reach = 0.347, 0.787, 0.172
    yield Series(
        *("exp", "exp(x) - 1 = x + x^2 P(x)", mp.expm1, lambda x: x, lambda x: x * x),
        *(half_ln2, -half_ln2, lambda x: x, 0.25),
    )
    yield odd("atanh", mp.atanh, log_reach)
    yield Series(
        *("fine_atanh", "atanh(x) = x + x^3 / 3 + x^5 P(x^2)", mp.atanh),
        *(lambda x: x + x**3 / 3, lambda x: x**5, log_reach),
        tolerance=0.0005,
    )
    yield odd("sin", mp.sin, eighth_turn)
    yield Series(
        "cos", "cos(x) = 1 + x^2 P(x^2)", mp.cos, lambda x: 1, lambda x: x * x, eighth_turn
    )
    yield odd("asin", mp.asin, 0.5)
    yield odd("atan", mp.atan, 1)
    yield odd("sinh", mp.sinh, 1)
    yield odd("tanh", mp.tanh, 0.625)
    yield Series("erf", "erf(x) = x + x P(x^2)", mp.erf, lambda x: x, lambda x: x, 1, tolerance=0.6)
    yield Series(
        *("erfc", "erf(x) = 1 - exp(-x^2) P(x - 1)", mp.erf, lambda x: 1),
        *(lambda x: -mp.exp(-x * x), form.erf_limit, 1, lambda x: x - 1),
    )


def words_of(value: Number, places: range) -> str:
    """The rest of an array that holds the value's digits in base 2^32 at these places."""
    words = [int(mp.ldexp(value, 32 * place)) % 2**32 for place in places]
    return wrapped(", ".join(f"{word:#010x}u" for word in words) + "};", "    ")


def declarations(form: Format) -> Iterator[str]:
    wide = {"PI": mp.pi, "LN2": mp.ln2, "LOG2_E": 1 / mp.ln2, "LOG10_E": 1 / mp.ln10}
    for name, value in (wide | {"THIRD": mp.mpf(1) / 3}).items():
        yield form.constant(name, value)
    yield form.constant("LN2_PARTS", mp.ln2, form.ln2_grid)
    yield wrapped(form.constant("HALF_PI_PARTS", mp.pi / 2, *form.half_pi_grids), "")
    bits = np.finfo(form.dtype).bits
    yield f"const {form.scalar} ERF_LIMIT_{bits} = {form.erf_limit};"
    with mp.workprec(32 * form.turn_words + 64):
        turns = words_of(1 / (2 * mp.pi), range(form.turn_words))
    yield "// 1 / (2 pi), starting with the word before the point."
    yield f"const uint TURNS_PER_RADIAN_{bits}[] = {{\n{turns}"
    yield "// ln 2 / 2, ending with the word after the point."
    yield f"const uint HALF_LN2_WORDS_{bits}[] = {{"
    yield words_of(mp.ln2 / 2, range(form.words, 0, -1))
    for series in all_series(form):
        yield polynomial(series, form)
