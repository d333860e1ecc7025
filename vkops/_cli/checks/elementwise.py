"""Exact elementwise ops, on the values at which drivers go wrong."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from vkops._cli.checks import Check, sample, supported
from vkops.nn import functional

_FLOATS = [0, 0.5, -1.5, 2.5, 3, -6, 7, 1000, np.inf, -np.inf, np.nan]
_INTEGERS = [0, 1, -1, 3, -7, 31, 32, 2**31 - 1, -(2**31)]


def _like_numpy(name: str, *operands: NDArray[Any]) -> Check:
    want = getattr(np, name)(*operands)
    return Check(f"{operands[-1].dtype} {name}", getattr(vk, name)(*operands), want)


def checks() -> Iterator[Check]:
    for dtype in supported("float16", "bfloat16", "float32", "float64"):
        values = np.concatenate([np.array(_FLOATS, dtype), sample(50, dtype)])
        for name in ("divide", "remainder", "maximum", "not_equal"):
            yield _like_numpy(name, values[:, None], values)
        yield _like_numpy("rint", values)
    ties = np.array([*_FLOATS, 257, 259, -3.4e38, 2**-126], "float32")
    yield Check("rounding to bfloat16", vk.astype(ties, "bfloat16"), ties.astype("bfloat16"))
    for dtype in supported("int32", "int64"):
        values = np.array(_INTEGERS, dtype)
        for name in ("floor_divide", "remainder", "right_shift"):
            yield _like_numpy(name, values[:, None], values)

    x = np.array(_FLOATS, "float32")
    grad = x[:, None]
    yield _like_numpy("where", x > 0, grad, x)
    clipped = np.where((x < -1.5) | (x > 3), 0, grad)
    yield Check("clip_backward", functional.clip_backward(grad, x, -1.5, 3), clipped)
    scaled = np.where(x >= 0, grad, grad * (x + 1))
    yield Check("elu_backward", functional.elu_backward(grad, x), scaled)
