"""The constant that lies past an array's ends, and what it becomes in each dtype."""

import functools
import math
from typing import Any

import numpy as np

from vkops import _dtypes
from vkops._core.interpreter import Operand
from vkops._core.operands import as_scalar
from vkops._dtypes import DType
from vkops._kernels.filters.stencil import Stencil
from vkops._tracing import TracedFloat
from vkops.ndimage._arguments import as_real


def used_cval(op: str, stencil: Stencil, cval: complex) -> Any:
    """The user's `cval`, or 0 in a mode that does not use it."""
    return as_real(op, "cval", cval) if stencil.mode == "constant" else 0


def cast_cval(value: Any, dtype: DType, wide: DType | None = None) -> Operand:
    """The constant, cast to `dtype` as SciPy's C does, as an operand of that dtype or `wide`."""
    convert = functools.partial(_cast_cval, dtype=dtype)
    cast = TracedFloat.derive(convert, value) if isinstance(value, TracedFloat) else convert(value)
    return as_scalar(cast, dtype if wide is None else wide)


def _cast_cval(value: float, dtype: DType) -> Any:
    if _dtypes.is_floating(dtype):
        with np.errstate(over="ignore"):
            return dtype.type(value)
    limits = np.iinfo(_dtypes.uint8 if dtype.kind == "b" else dtype)
    if not math.isfinite(value):
        return limits.max if value > 0 else limits.min if value < 0 else 0
    return (int(value) - limits.min) % 2**limits.bits + limits.min
