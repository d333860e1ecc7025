"""The QR factorization."""

__all__: list[str] = []
