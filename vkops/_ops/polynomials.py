"""Polynomials, as arrays of coefficients with the highest power first."""

__all__: list[str] = []
