"""Values for the structures in shaders/lib/indexing.glsl."""

from typing import Any

from vkops._layout import Shape, Strides, merge_axes


def divisor(size: int) -> dict[str, int]:
    """A `Divisor`, for a size from 1 to 2^31 - 1 (Granlund and Montgomery, 1994)."""
    shift = (size - 1).bit_length()
    multiplier = (2**32 * ((1 << shift) - size)) // size + 1
    return {"size": size, "multiplier": multiplier, "shift": shift}


def axes_table(shape: Shape, *strides: Strides, merge: bool = True) -> dict[str, Any]:
    """An `Axes` table that walks a non-empty shape in C order, for up to four operands."""
    sizes, steps = merge_axes(shape, strides) if merge else (shape, strides)
    axes = [
        {"size": divisor(size), "strides": [operand[axis] for operand in steps]}
        for axis, size in enumerate(sizes)
    ]
    return {"rank": len(axes), "axis": axes[::-1]}
