"""Discrete cosine and sine transforms (DCT and DST)."""

__all__: list[str] = []
