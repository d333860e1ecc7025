"""Choosing and placing elements by masks and flat indices."""

__all__: list[str] = []
