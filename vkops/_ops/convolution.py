"""Convolution and correlation of sequences."""

__all__: list[str] = []
