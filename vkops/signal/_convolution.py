"""Convolution and correlation."""

__all__: list[str] = []
