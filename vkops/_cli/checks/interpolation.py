"""vkops.ndimage's spline interpolation, by each of its kernels."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops import ndimage
from vkops._cli.checks import Check, sample


def checks() -> Iterator[Check]:
    x = sample((120, 148))
    yield Check("rotate", ndimage.rotate(x, 90, order=1), np.rot90(x), 1e-6)
    got = ndimage.shift(x, (0.25, 3), order=1, mode="grid-wrap")
    yield Check("shift", got, np.roll(0.75 * x + 0.25 * np.roll(x, 1, 0), 3, 1), 1e-5)

    line, places = vk.asarray(x[0, :4]).requires_grad_(), vk.asarray([[0.5, 2.25, 7]], "float32")
    ndimage.map_coordinates(line, places, order=1).sum().backward()
    assert line.grad is not None
    yield Check("map_coordinates, gradient", line.grad, [0.5, 0.5, 0.75, 0.25], 1e-6)
