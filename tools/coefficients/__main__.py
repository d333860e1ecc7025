"""Writes the files of coefficients. Run it from the root, as `python -m tools.coefficients`."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from mpmath import mp  # type: ignore[import-untyped]

from . import inexact, special
from .fitting import DOUBLE, FLOAT, Format

MATH = Path(__file__).resolve().parents[2] / "shaders/math"
WORKING_BITS = 400


def write(name: str, declare: Callable[[Format], Iterator[str]]) -> None:
    header = "// Written by tools/coefficients. A vector's components sum to the constant.\n"
    lines = [header, *declare(FLOAT), "\n#ifdef FLOAT64", *declare(DOUBLE), "#endif\n"]
    (MATH / name).write_text("\n".join(lines), "utf-8")


def main() -> None:
    mp.prec = WORKING_BITS
    write("inexact/coefficients.glsl", inexact.declarations)
    for family in (special.gamma, special.error, special.bessel):
        declare = functools.partial(special.declarations, family)
        write(f"special/coefficients/{family.__name__}.glsl", declare)


if __name__ == "__main__":
    main()
