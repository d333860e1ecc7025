"""Eigenvalues and eigenvectors of symmetric and Hermitian matrices."""

__all__: list[str] = []
