"""Sparse arrays in coordinate form, with any number of sparse axes and then of dense ones."""

from vkops.sparse._coo import COO
from vkops.sparse._manipulation import tile

__all__ = ["COO", "tile"]
