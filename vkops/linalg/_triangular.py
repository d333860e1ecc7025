"""Solves by triangular matrices."""

__all__: list[str] = []
