"""Neural networks, with PyTorch's names, argument order and NCHW layout."""

from vkops.nn import functional
from vkops.nn._random import manual_seed

__all__ = ["functional", "manual_seed"]
