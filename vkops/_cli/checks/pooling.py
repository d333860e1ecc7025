"""Pooling and interpolation, in both memory formats, with their gradients."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample
from vkops.nn import functional


def checks() -> Iterator[Check]:
    values = sample((2, 32, 32, 36))
    blocks = values.reshape(2, 32, 16, 2, 18, 2)
    won = (blocks == blocks.max((3, 5), keepdims=True)).reshape(values.shape)
    pixels = vk.asarray(np.moveaxis(values, 1, -1).copy())
    for name, x in ("NCHW", vk.asarray(values)), ("channels-last", vk.moveaxis(pixels, -1, 1)):
        yield Check(f"max, {name}", functional.max_pool2d(x, 2), blocks.max((3, 5)))
        yield Check(f"average, {name}", functional.avg_pool2d(x, 2), blocks.mean((3, 5)), 1e-5)
        gradient = vk.grad(lambda x: functional.max_pool2d(x, 2).sum())(x)
        yield Check(f"max's gradient, {name}", gradient, won)
        halved = functional.interpolate(x, scale_factor=0.5, mode="bilinear")
        yield Check(f"bilinear, {name}", halved, blocks.mean((3, 5)), 1e-5)
