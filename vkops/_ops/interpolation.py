"""Piecewise linear interpolation."""

__all__: list[str] = []
