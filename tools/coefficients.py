"""Derive the constants and polynomials of shaders/math/inexact/, and write coefficients.glsl there.

A polynomial is a weighted least-squares fit at Chebyshev nodes, which is close to minimax, of the
lowest degree that meets its tolerance. Its coefficients are rounded one at a time, and those that
remain are fitted again, so that they make up for the rounding.
"""

import itertools
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from mpmath import mp  # type: ignore[import-untyped]

Number: TypeAlias = Any

TARGET = Path(__file__).resolve().parent.parent / "shaders/math/inexact/coefficients.glsl"
NODES = 120
WORKING_BITS = 400


class Format(NamedTuple):
    """A float type.

    Attributes:
        ln2_grid: Bits after the point in the part of ln 2 whose multiples must be exact.
        half_pi_grids: The same for the three such parts of pi/2.
        words: The length of a fraction in words.glsl.
        turn_words: Words of 1/(2 pi) that reducing the largest number reads.
        erf_limit: Where erf rounds to 1.
    """

    scalar: str
    vector: str
    suffix: str
    dtype: type[np.floating[Any]]
    ln2_grid: int
    half_pi_grids: tuple[int, int, int]
    words: int
    turn_words: int
    erf_limit: int

    def round(self, value: Number) -> Number:
        with mp.workprec(np.finfo(self.dtype).nmant + 1):
            return +value

    def literal(self, value: Number) -> str:
        return str(self.dtype(float(self.round(value)))) + self.suffix

    def constant(self, name: str, value: Number, *grids: int) -> str:
        """A vector that sums to the value: a multiple of 2^-grid for each grid, then the rest."""
        parts: list[Number] = [] if grids else [self.round(value)]
        for grid in grids:
            parts.append(mp.ldexp(mp.nint(mp.ldexp(value - sum(parts), grid)), -grid))
        literals = [self.literal(part) for part in (*parts, value - sum(parts))]
        vector = f"{self.vector}{len(literals)}"
        return (
            f"const {vector} {name}_{np.finfo(self.dtype).bits} = {vector}({', '.join(literals)});"
        )


FLOAT = Format("float", "vec", "", np.float32, 15, (11, 24, 37), 3, 8, 4)
DOUBLE = Format("double", "dvec", "lf", np.float64, 41, (26, 53, 86), 6, 38, 6)


class Series(NamedTuple):
    """`exact(x)` = `head(x)` + `factor(x)` * P(`variable(x)`), for x from `low` to `high`.

    The tolerance is on the error of that sum, relative to it, in units of half an epsilon.
    """

    name: str
    formula: str
    exact: Callable[[Number], Number]
    head: Callable[[Number], Number]
    factor: Callable[[Number], Number]
    high: Number
    low: Number = 0
    variable: Callable[[Number], Number] = lambda x: x * x
    tolerance: float = 0.4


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


def fit(series: Series, form: Format) -> list[Number]:
    """The coefficients, lowest power first."""
    spread = [(1 + mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES))) / 2 for i in range(NODES)]
    nodes = [series.low + (series.high - series.low) * share for share in spread]
    wanted = [1 - series.head(x) / series.exact(x) for x in nodes]
    columns = [[series.factor(x) / series.exact(x) for x in nodes]]
    tolerance = series.tolerance * float(np.finfo(form.dtype).eps) / 2
    while True:
        gram = mp.matrix([[mp.fdot(a, b) for a in columns] for b in columns])
        coefficients, rest = [], wanted
        for first, column in enumerate(columns):
            moments = [mp.fdot(each, rest) for each in columns[first:]]
            coefficients.append(form.round(mp.lu_solve(gram[first:, first:], moments)[0]))
            rest = [r - coefficients[-1] * c for r, c in zip(rest, column, strict=True)]
        if max(map(abs, rest)) < tolerance:
            return coefficients
        columns.append([c * series.variable(x) for c, x in zip(columns[-1], nodes, strict=True)])


def wrapped(text: str, indent: str) -> str:
    return textwrap.fill(text, 116, initial_indent=indent, subsequent_indent="    ")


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
        *lower, highest = map(form.literal, fit(series, form))
        steps = "".join(f", {coefficient})" for coefficient in reversed(lower))
        yield f"\n// {series.formula}, for x from {series.low} to {series.high}."
        yield f"{form.scalar} {series.name}_series(const {form.scalar} t) {{"
        yield wrapped(f"return {'fma(t, ' * len(lower)}{highest}{steps};", "  ")
        yield "}"


def main() -> None:
    mp.prec = WORKING_BITS
    header = "// Written by tools/coefficients.py. A vector's components sum to the constant.\n"
    lines = itertools.chain(
        [header], declarations(FLOAT), ["\n#ifdef FLOAT64"], declarations(DOUBLE), ["#endif\n"]
    )
    TARGET.write_text("\n".join(lines), "utf-8")


if __name__ == "__main__":
    main()
