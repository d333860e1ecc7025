"""The dtypes in which window kernels compute: the links for shaders/window/elements.glsl."""

from vkops import _dtypes
from vkops._dtypes import NAMES, DType, accumulator_of, is_floating


def widened(dtype: DType) -> DType:
    """The dtype of at least 32 bits that holds these values in a register."""
    if is_floating(dtype):
        return accumulator_of(dtype)
    return dtype if dtype.itemsize >= 4 else _dtypes.int32


def conversions(source: DType, wide: DType, result: DType) -> dict[str, str]:
    """The links that take elements to the dtype of the arithmetic, and that to the result's."""
    hooks = ("widen", source, wide), ("narrow", wide, result)
    return {hook: f"to_{NAMES[to]}_{NAMES[given]}" for hook, given, to in hooks if given != to}
