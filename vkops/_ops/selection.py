"""Partitions, by selection."""

__all__: list[str] = []
