"""Which constants float16 can hold. It can hold whatever is not made of floats."""

import numpy as np

from vkops._dtypes import is_floating
from vkops.onnx._values import Value

# From the first on, float16 keeps all its digits. From the second on, it rounds to infinity.
TINY = 2.0**-14
TOO_LARGE = 65520.0


def _has_floats(constant: Value) -> bool:
    return hasattr(constant, "dtype") and is_floating(constant.dtype) and constant.size > 0


def fits(constant: Value) -> bool:
    """As a whole: the smallest of many weights do not matter beside the greatest."""
    values = np.asarray(constant) if isinstance(constant, float) else constant
    if not _has_floats(values):
        return True
    greatest = max(float(values.max()), -float(values.min()))
    return greatest == 0 or TINY <= greatest < TOO_LARGE


def each_fits(constant: Value) -> bool:
    if not _has_floats(constant):
        return True
    return fits(constant) and not ((constant != 0) & (abs(constant) < TINY)).any()
