"""The Array API, one module for each chapter. NumPy's rules live here."""

from vkops._ops import indexing

__all__ = ["indexing"]
