"""Transcendental functions, which lean on how the driver rounds and on its special values."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import vkops as vk
from vkops._cli.checks import Check, sample, supported

EDGES = [0.0, -0.0, 1.0, -1.0, 80.0, -80.0, 1e-30, 1e22, np.inf, -np.inf, np.nan]


def _check(name: str, *operands: NDArray[Any]) -> Check:
    dtype = operands[0].dtype
    wide = (x.astype(np.result_type(x, np.float64)) for x in operands)
    want = getattr(np, name)(*wide).astype(dtype)
    tolerance = 5 * float(np.finfo(dtype).eps)
    return Check(f"{dtype} {name}", getattr(vk, name)(*operands), want, tolerance)


def checks() -> Iterator[Check]:
    for dtype in supported("float32", "float64"):
        x = np.concatenate([3 * sample(2500, dtype), np.array(EDGES, dtype)])
        for name in ("sqrt", "exp", "log", "sin", "tanh"):
            yield _check(name, x)
        for name in ("pow", "atan2"):
            yield _check(name, x, x[::-1])
    yield _check("log", sample(2000).view("complex64"))
