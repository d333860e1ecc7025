"""Elementwise functions that are no ufuncs."""

__all__: list[str] = []
