"""Least squares, the pseudo-inverse and the rank, from the SVD."""

__all__: list[str] = []
