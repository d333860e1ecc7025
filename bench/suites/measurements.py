"""Measurements over 10,000 labelled regions, beside cupyx."""

import functools
import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.case import Case, Target, noise
from bench.measure import matches
from vkops import ndimage


def call(module: str, name: str, *args: Any) -> Any:
    return getattr(importlib.import_module(module), name)(*args)


def cases(full: bool) -> Iterator[Case]:
    side, across = (4096, 100) if full else (256, 10)
    # A disc in each square of a grid.
    squares, within = np.divmod(np.arange(side) * across, side)
    in_disc = np.hypot(*np.ix_(within - side / 2, within - side / 2)) < 0.45 * side
    labels = (in_disc * (squares[:, None] * across + squares + 1)).astype("int32")
    x, index = noise((side, side)) + 2, np.arange(1, across**2 + 1)
    for name in "mean", "maximum", "center_of_mass", "find_objects":
        boxes = name == "find_objects"
        yield Case(
            f"{name} of {index.size:,} regions, {side}x{side}",
            (labels,) if boxes else (x, labels, index),
            getattr(ndimage, name),
            functools.partial(call, "scipy.ndimage", name),
            {"cupy": functools.partial(call, "cupyx.scipy.ndimage", name)},
            [Target(3, "cupy")],
            check=list.__eq__ if boxes else lambda a, b: matches(a, np.array(b), 1e-12),
        )
