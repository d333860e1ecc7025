"""`jit`: trace a function once, fuse what it does, and replay that in one native call."""

from vkops._jit.function import jit

__all__ = ["jit"]
