"""vkops.ndimage's filters and morphology on a large image and a volume, beside cupyx.

SciPy is the reference. It would take minutes over the whole input, so it filters the first
`1 / SHARE` of the rows, which are then compared, and its time is scaled to all the rows.
"""

import functools
import importlib
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.case import Case, Prepared, SelfTimed, Target, noise
from bench.libraries import cupy
from bench.measure import matches
from vkops import ndimage

SHARE = 32


def filtering(
    title: str, name: str, x: NDArray[Any], targets: list[Target], reach: int, **options: Any
) -> Case:
    """A call of the function `name`, whose result depends on rows up to `reach` away."""
    rows = len(x) // SHARE

    def in_scipy(x: NDArray[Any]) -> SelfTimed:
        function = getattr(importlib.import_module("scipy.ndimage"), name)
        band, start = x[: rows + reach], time.perf_counter()
        result = function(band, **options)
        return SelfTimed(result[:rows], (time.perf_counter() - start) * len(x) / len(band))

    def in_cupy(x: Any) -> Callable[[], Any]:
        function = getattr(importlib.import_module("cupyx.scipy.ndimage"), name)
        arrays = {k: cupy.asarray(v) for k, v in options.items() if isinstance(v, np.ndarray)}
        return functools.partial(function, x, **options | arrays)

    tolerance = 1e-5 if name == "gaussian_filter" else 0
    return Case(
        title,
        (x,),
        functools.partial(getattr(ndimage, name), **options),
        in_scipy,
        {"cupy": Prepared(in_cupy)},
        targets,
        check=lambda ours, theirs: matches(ours[:rows], theirs.value, tolerance),
    )


def cases(full: bool) -> Iterator[Case]:
    side, depth = (8192, 512) if full else (256, 32)
    image = functools.partial(noise, (side, side))
    disk = np.hypot(*np.ogrid[-7:8, -7:8]) <= 7

    def case(
        name: str, window: str, x: NDArray[Any], target: float | Target, reach: int, **options: Any
    ) -> Case:
        title = f"{name} {window} on {'x'.join(map(str, x.shape))} {x.dtype}"
        goal = target if isinstance(target, Target) else Target(target, "cupy")
        return filtering(title, name, x, [goal], reach, **options)

    # Peaks are rare, so that large windows differ in their maxima.
    peaks = image("uint8") * (image("uint8", 1) == 0)
    yield (box := case("grey_dilation", "31x31", peaks, 10, 15, size=31))
    yield case("grey_dilation", "101x101", peaks, Target(1 / 2, box.name), 50, size=101)
    yield case("grey_dilation", "disk of radius 7", peaks, 5, 7, footprint=disk)
    yield case("binary_opening", "cross", image("uint8") > 20, 5, 2)
    yield case("binary_opening", "disk of radius 7", peaks == 0, 5, 14, structure=disk)
    yield case("gaussian_filter", "sigma 3", image("float32"), 8, 12, sigma=3)
    for dtype in "uint8", "float32":
        for size in 3, 5:
            yield case("median_filter", f"{size}x{size}", image(dtype), 2, size // 2, size=size)
        yield case("grey_dilation", "3x3x3", noise((depth,) * 3, dtype), 2, 1, size=3)
    for size in 7, 9, 15:
        x = noise((3000 if full else side,) * 2, "float32")
        yield case("median_filter", f"{size}x{size}", x, 2, size // 2, size=size)
