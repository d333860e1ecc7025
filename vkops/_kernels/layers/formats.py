"""The element formats of shaders/layers/reals.glsl."""

from vkops._dtypes import bfloat16, float16
from vkops._layout import View

_NARROW = {float16: 0x102, bfloat16: 0x202}


def format_of(x: View | None) -> int:
    """An element's size in bytes, marked if it is a narrow float; 0 for no array."""
    if x is None:
        return 0
    return _NARROW.get(x.dtype, x.dtype.itemsize)
