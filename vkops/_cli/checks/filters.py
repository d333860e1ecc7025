"""vkops.ndimage's sums, extremes and ranks of windows, and its binary morphology."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from vkops import ndimage
from vkops._cli.checks import Check, sample


def checks() -> Iterator[Check]:
    x, weights = sample((120, 148)), sample((3, 5), seed=1)
    sums = (_windows(x, 3, 5) * weights).sum((2, 3))
    yield Check("correlate", ndimage.correlate(x, weights), sums, 1e-4)
    got = ndimage.correlate1d(x, weights[0], axis=0, mode="wrap")
    yield Check("correlate1d", got, _windows(x, 5, 1, "wrap")[..., 0] @ weights[0], 1e-4)

    x = sample((120, 148), "uint8")
    yield Check(
        "maximum_filter", ndimage.maximum_filter(x, (3, 17)), _windows(x, 3, 17).max((2, 3))
    )
    # A sorting network, a radix select, and sorted tiles.
    for size, part in (3, x), (5, x[:20]), (25, x[:20]):
        want = np.median(_windows(part, size, size), (2, 3))
        yield Check(f"median_filter {size}x{size}", ndimage.median_filter(part, size), want)

    kept = _windows(x > 5, 3, 5, "constant").all((2, 3))
    yield Check("binary_erosion", ndimage.binary_erosion(x > 5, np.ones((3, 5))), kept)


def _windows(
    x: NDArray[Any],
    height: int,
    width: int,
    mode: Literal["symmetric", "wrap", "constant"] = "symmetric",
) -> NDArray[Any]:
    padded = np.pad(x, [(height // 2,) * 2, (width // 2,) * 2], mode)
    return np.asarray(sliding_window_view(padded, (height, width)))
