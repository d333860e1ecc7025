"""The LU factorization, and the solves, inverses and determinants that come from it."""

__all__: list[str] = []
