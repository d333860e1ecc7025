"""Eigenvalues and eigenvectors of general matrices."""

__all__: list[str] = []
