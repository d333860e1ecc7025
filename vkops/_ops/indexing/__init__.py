"""Reading and writing through `[]`, and the functions that take or give indices."""

from vkops._ops.indexing.subscripts import getitem, setitem

__all__ = ["getitem", "setitem"]
