"""Inserting, deleting and resizing."""

__all__: list[str] = []
