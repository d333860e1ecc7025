"""The element formats of shaders/layers/reals.glsl."""

from vkops._dtypes import bfloat16
from vkops._layout import View

BFLOAT16 = 0x102


def format_of(x: View | None) -> int:
    """An element's size in bytes, marked if it is bfloat16; 0 for no array."""
    if x is None:
        return 0
    return BFLOAT16 if x.dtype == bfloat16 else x.dtype.itemsize
