"""Grids of indices and coordinates."""

__all__: list[str] = []
