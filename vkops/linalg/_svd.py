"""The singular value decomposition (SVD)."""

__all__: list[str] = []
