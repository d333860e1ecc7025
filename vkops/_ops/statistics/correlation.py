"""Weighted averages, covariance and correlation."""

__all__: list[str] = []
