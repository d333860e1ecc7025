"""What reductions and scans share: identities, accumulators, and the sizes of teams."""

import struct
from typing import Literal, TypeAlias

import numpy as np

from vkops._dtypes import DType, is_inexact

# The associative functions of shaders/math/ that have an identity.
Combiner: TypeAlias = Literal["add", "multiply", "maximum", "minimum"]


def identity(op: Combiner, dtype: DType) -> np.generic:
    """What `op` gives for no elements."""
    value: complex
    if op in ("add", "multiply"):
        value = op == "multiply"
    elif dtype.kind == "b":
        value = op == "minimum"
    elif is_inexact(dtype):
        end = np.inf if op == "minimum" else -np.inf
        value = complex(end, end) if dtype.kind == "c" else end
    else:
        value = np.iinfo(dtype).max if op == "minimum" else np.iinfo(dtype).min
    scalar: np.generic = dtype.type(value)
    return scalar


def as_bits(scalar: np.generic) -> list[int]:
    """A scalar as the four words of a shader's `Bits`."""
    return [*struct.unpack("<4I", scalar.tobytes().ljust(16, b"\0"))]


def power_of_two(least: int, most: int) -> int:
    """The first power of two from `least` on, or `most` if that is less."""
    return min(1 << max(least - 1, 0).bit_length(), most)
