"""vkops.ndimage's geometric transforms of an image and of a volume, beside cupyx."""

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


def transform(title: str, name: str, x: NDArray[Any], *args: Any, order: int) -> Case:
    """A call of the function `name`, with its prefilter. SciPy takes seconds, so it runs once."""

    def in_scipy(x: NDArray[Any]) -> SelfTimed:
        function = getattr(importlib.import_module("scipy.ndimage"), name)
        start, result = time.perf_counter(), function(x, *args, order=order)
        return SelfTimed(result, time.perf_counter() - start)

    def in_cupy(x: Any) -> Callable[[], Any]:
        function = getattr(importlib.import_module("cupyx.scipy.ndimage"), name)
        given = [cupy.asarray(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
        return functools.partial(function, x, *given, order=order)

    return Case(
        f"{name} {title} of {'x'.join(map(str, x.shape))} {x.dtype}, order {order}",
        (x,),
        lambda x: getattr(ndimage, name)(x, *args, order=order),
        in_scipy,
        {"cupy": Prepared(in_cupy)},
        [Target(2, "cupy")],
        check=lambda ours, theirs: matches(ours, theirs.value, 1e-5),
    )


def cases(full: bool) -> Iterator[Case]:
    side, depth = (4096, 256) if full else (128, 32)
    image, volume = noise((side, side)), noise((depth,) * 3)
    # A turn of 25 degrees about a slanted line through the middle, by the Cayley transform.
    skew = np.cross(np.eye(3), [0.1, 0.15, 0.125])
    turn = np.linalg.solve(np.eye(3) - skew, np.eye(3) + skew)
    offset = ((depth - 1) / 2 * (1 - turn.sum(1))).tolist()
    for order in 1, 3:
        yield transform("by 30 degrees", "rotate", image, 30, order=order)
        yield transform("by 1.5", "zoom", image, 1.5, order=order)
        yield transform("by a rotation", "affine_transform", volume, turn, offset, order=order)
