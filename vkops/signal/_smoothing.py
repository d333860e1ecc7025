"""Median, Wiener and Savitzky-Golay filters."""

__all__: list[str] = []
