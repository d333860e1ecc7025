"""Seeded random arguments, and the comparison with SciPy, for the filters' tests."""

import numpy as np
import scipy.ndimage

from tests.support import LAYOUTS, assert_close, assert_same, on_device, sample
from vkops import ndimage

DTYPES = ["uint8", "uint16", "int32", "float32", "float64", "bool"]
MODES = ["reflect", "constant", "nearest", "mirror", "wrap"]
# The dtypes take turns.
SEEDS = range(12)


def agree(name, x, *args, layout="contiguous", tolerance=0.0, **options):
    """A function gives what SciPy's does. A float's tolerance is a share of the largest value."""
    want = getattr(scipy.ndimage, name)(x, *args, **options)
    got = getattr(ndimage, name)(on_device(x, layout), *args, **options)
    if want.dtype.kind == "b":
        # SciPy's bools may hold bytes other than 0 and 1.
        want = want.view("uint8") != 0
    if tolerance and want.dtype.kind == "f":
        share = tolerance * np.finfo(want.dtype).eps
        assert_close(got, want, rtol=0, atol=share * np.abs(want).max(initial=1))
    else:
        assert_same(got, want, zero_signs=False)


class Draw:
    """An array, some of its axes, and a window over them that SciPy accepts."""

    def __init__(self, seed, most=9):
        self.rng = rng = np.random.default_rng(seed)
        dtype = DTYPES[seed % len(DTYPES)]
        rank = rng.integers(1, 5)
        self.x = image(rng.integers(2, 2 * most // rank + 3, rank), dtype, seed)
        self.axes = rng.permutation(rank)[: rng.integers(1, rank + 1)].tolist()
        if rng.random() < 0.7:
            self.axes.sort()
        self.size = rng.integers(1, most // len(self.axes) + 2, len(self.axes)).tolist()
        in_order = self.axes == sorted(self.axes)
        if not in_order:
            # SciPy's dilations then shift the wrong axis for an even size.
            self.size = [n | 1 for n in self.size]
        self.footprint = rng.random(self.size) < 0.7
        self.footprint.flat[rng.integers(self.footprint.size)] = True
        # Unsorted axes pair origins with other sizes, so those origins suit any size.
        origins = [int(rng.integers(n)) - n // 2 for n in self.size]
        self.origin = origins if in_order else [0] * len(self.axes)
        self.modes = rng.choice(MODES, len(self.axes)).tolist()
        self.options = {
            "mode": self.modes[0],
            "cval": 1 if dtype == "bool" else self.pick(0, 7, 2.5),
            "layout": self.pick(*LAYOUTS),
        }

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    @property
    def window(self):
        """The options, with the axes and the origin."""
        return self.options | {"axes": self.axes, "origin": self.origin}

    @property
    def line(self):
        """The options, with the first axis and its origin."""
        return self.options | {"axis": self.axes[0] - self.x.ndim, "origin": self.origin[0]}


def image(shape, dtype, seed=0):
    """Random values. Long integers are small enough that weighted sums of them fit too."""
    x = sample(tuple(shape), dtype, seed)
    return x >> 10 if x.dtype.kind in "iu" and x.itemsize >= 4 else x


def disk(radius):
    return np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) <= radius
