"""Universal functions: the methods and options that every elementwise op has."""

from vkops._ops.ufuncs.core import ufunc

__all__ = ["ufunc"]
