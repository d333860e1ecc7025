"""Matrices that are known by their products."""

__all__: list[str] = []
