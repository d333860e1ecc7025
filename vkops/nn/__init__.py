"""Neural networks, with PyTorch's names, argument order and NCHW layout."""

from vkops.nn import functional

__all__ = ["functional"]
