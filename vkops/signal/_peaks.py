"""Peaks of a signal."""

__all__: list[str] = []
