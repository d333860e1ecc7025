"""Norms of vectors and matrices, and condition numbers."""

__all__: list[str] = []
