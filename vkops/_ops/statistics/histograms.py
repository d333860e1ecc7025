"""Histograms."""

__all__: list[str] = []
