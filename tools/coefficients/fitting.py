"""Fits polynomials, and writes them and constants as GLSL.

A polynomial is a weighted least-squares fit at Chebyshev nodes, which is close to minimax, of the
lowest degree that meets its tolerance. Its coefficients are rounded one at a time, and those that
remain are fitted again, so that they make up for the rounding.
"""

import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from mpmath import mp  # type: ignore[import-untyped]

Number: TypeAlias = Any

NODES = 120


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
    Where no head carries most of the value, it cannot count the rounding of the coefficients.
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
    counts_rounding: bool = True


def _without(values: list[Number], basis: list[list[Number]]) -> list[Number]:
    """What is left of the values once their parts along orthogonal vectors are taken out."""
    for vector in basis:
        part = mp.fdot(values, vector) / mp.fdot(vector, vector)
        values = [value - part * each for value, each in zip(values, vector, strict=True)]
    return values


def _rounded_fit(
    wanted: list[Number], columns: list[list[Number]], form: Format
) -> tuple[list[Number], Number]:
    """The columns' coefficients and the largest error, by Gram-Schmidt from the last column."""
    basis: list[list[Number]] = []
    for column in reversed(columns):
        basis.append(_without(column, basis))
    coefficients = []
    for column, own in zip(columns, reversed(basis), strict=True):
        coefficients.append(form.round(mp.fdot(wanted, own) / mp.fdot(own, own)))
        wanted = [r - coefficients[-1] * c for r, c in zip(wanted, column, strict=True)]
    return coefficients, max(map(abs, wanted))


def fit(series: Series, form: Format) -> list[Number]:
    """The coefficients, lowest power first."""
    spread = [(1 + mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES))) / 2 for i in range(NODES)]
    nodes = [series.low + (series.high - series.low) * share for share in spread]
    exact = [series.exact(x) for x in nodes]
    wanted = [1 - series.head(x) / y for x, y in zip(nodes, exact, strict=True)]
    columns = [[series.factor(x) / y for x, y in zip(nodes, exact, strict=True)]]
    tolerance = series.tolerance * float(np.finfo(form.dtype).eps) / 2
    basis: list[list[Number]] = []
    rest = wanted
    while True:
        basis.append(_without(columns[-1], basis))
        rest = _without(rest, basis[-1:])
        if max(map(abs, rest)) < tolerance:
            coefficients, error = _rounded_fit(wanted, columns, form)
            if error < tolerance or not series.counts_rounding:
                return coefficients
        columns.append([c * series.variable(x) for c, x in zip(columns[-1], nodes, strict=True)])


def wrapped(text: str, indent: str) -> str:
    return textwrap.fill(text, 116, initial_indent=indent, subsequent_indent="    ")


def polynomial(series: Series, form: Format) -> str:
    """A function that evaluates the series' polynomial by Horner's rule."""
    *lower, highest = map(form.literal, fit(series, form))
    steps = "".join(f", {coefficient})" for coefficient in reversed(lower))
    body = wrapped(f"return {'fma(t, ' * len(lower)}{highest}{steps};", "  ")
    return (
        f"\n// {series.formula}, for x from {series.low} to {series.high}.\n"
        f"{form.scalar} {series.name}_series(const {form.scalar} t) {{\n{body}\n}}"
    )
