"""Labels and distances in large binary images of several kinds, beside cupyx."""

import functools
import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.case import Case, Target, noise
from vkops import ndimage


def call(module: str, name: str, x: Any) -> Any:
    return getattr(importlib.import_module(module), name)(x)


def cases(full: bool) -> Iterator[Case]:
    side = 4096 if full else 256
    coarse = noise((side // 16, side // 16), "uint8")
    speckles = noise((side, side), "uint8")
    works = [
        # At this share, regions are at their most tortuous.
        ("label", "noise", speckles < 59),
        ("label", "blocks", np.kron(coarse < 50, np.ones((16, 16), bool))),
        ("distance_transform_edt", "noise", speckles > 0),
        (
            "distance_transform_edt",
            "a disc",
            np.hypot(*np.ogrid[-side:side:2, -side:side:2]) < side,
        ),
    ]
    for name, kind, x in works:
        yield Case(
            f"{name} of {kind}, {side}x{side}",
            (x,),
            getattr(ndimage, name),
            functools.partial(call, "scipy.ndimage", name),
            {"cupy": functools.partial(call, "cupyx.scipy.ndimage", name)},
            [Target(0.7, "cupy")],
            tolerance=0 if name == "label" else 1e-7,
        )
