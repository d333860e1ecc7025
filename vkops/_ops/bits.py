"""Packing and unpacking bits."""

__all__: list[str] = []
