"""Applying users' functions to arrays."""

__all__: list[str] = []
