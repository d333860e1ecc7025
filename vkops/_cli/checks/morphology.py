"""Dilation, erosion and the gradients, with few channels and with many."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkops import morphology
from vkops._cli.checks import Check, sample, supported


def checks() -> Iterator[Check]:
    for dtype, channels, stride in ("float32", 3, 1), ("float32", 32, 1), ("float16", 2, 2):
        x, f = sample((48, 120, channels), dtype), sample((3, 3, channels), dtype, seed=1)
        x[::7, ::5] = np.nan
        sums = _taps(x, stride) + f.reshape(9, 1, 1, channels)
        sums[np.isnan(sums)] = -np.inf
        name, window = f"{dtype}, {channels} channels", (stride, "valid")
        yield Check(f"dilation, {name}", morphology.dilation2d(x, f, *window), sums.max(0))

        grad = sample(sums.shape[1:], "int8").astype("float32")
        places = _taps(np.arange(x.size).reshape(x.shape), stride)
        cells = np.arange(f.size).reshape(9, 1, 1, channels)
        for op, like, numbers in (
            (morphology.dilation2d_backward_input, x, places),
            (morphology.dilation2d_backward_filter, f, cells),
        ):
            won = np.take_along_axis(numbers, sums.argmax(0)[None], 0)
            want = np.bincount(won.ravel(), grad.ravel(), like.size).reshape(like.shape)
            yield Check(f"{op.__name__}, {name}", op(grad, x, f, *window), want)

    for dtype in supported("uint8", "int64"):
        x, f = sample((9, 11, 2), dtype), sample((3, 3, 2), dtype, seed=1)
        lowest = (_taps(x.astype(int), 1) - f[::-1, ::-1].reshape(9, 1, 1, 2)).min(0)
        want = np.maximum(lowest, np.iinfo(dtype).min)
        yield Check(f"erosion, {dtype}", morphology.erosion2d(x, f, padding="valid"), want)


def _taps(x: NDArray[Any], stride: int) -> NDArray[Any]:
    """What each tap of a 3x3 window sees, stacked."""
    height, width = x.shape[0] - 2, x.shape[1] - 2
    return np.stack(
        [x[p : p + height : stride, q : q + width : stride] for p, q in np.ndindex(3, 3)]
    )
