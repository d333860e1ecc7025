"""Symbolic integers: the arguments that `jit` takes as dynamic, and the sizes made from them."""

from vkops._symbolic.facts import LIMIT, Facts
from vkops._symbolic.integer import TracedInt, as_index, is_same, is_symbolic

__all__ = ["LIMIT", "Facts", "TracedInt", "as_index", "is_same", "is_symbolic"]
