"""The rules of the array API's primitives. `vkops.nn` and `vkops.sparse` define their own."""

from vkops._autograd.rules import activations, elementwise, images, indexing, linear, reductions

__all__ = ["activations", "elementwise", "images", "indexing", "linear", "reductions"]
