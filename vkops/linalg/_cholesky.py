"""The Cholesky factorization, and solves by its factor."""

__all__: list[str] = []
