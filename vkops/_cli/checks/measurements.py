"""Extremes and bounding boxes of labels that many cells contend for."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops import ndimage
from vkops._cli.checks import Check, sample


def checks() -> Iterator[Check]:
    x = sample((150, 210))
    labels = sample(x.shape, "int32") // 2 * (x > 1.5)
    greatest = vk.zeros(50, vk.float32)
    vk.maximum.at(greatest, labels, x)
    yield Check("maximum.at", greatest, [x[labels == label].max() for label in range(50)])

    got = [[(each.start, each.stop) for each in box or ()] for box in ndimage.find_objects(labels)]
    places = (np.nonzero(labels == label) for label in range(1, 50))
    want = [[(each.min(), each.max() + 1) for each in cells] for cells in places]
    yield Check("find_objects", vk.asarray(got, vk.int32), want)
