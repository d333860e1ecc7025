"""The optimizers' updates, which write several arrays in one launch."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample


def checks() -> Iterator[Check]:
    start, slope = sample(20001), sample(20001, seed=1)
    by_sgd, by_adam = vk.nn.Parameter(start), vk.nn.Parameter(start)
    by_sgd.grad = by_adam.grad = vk.asarray(slope)
    for optimizer in 2 * [vk.optim.SGD([by_sgd], 0.1, 0.5), vk.optim.Adam([by_adam], 0.1, eps=0.5)]:
        optimizer.step()
    yield Check("SGD", by_sgd, start - 0.25 * slope, 1e-5)
    yield Check("Adam", by_adam, start - 0.2 * slope / (np.abs(slope) + 0.5), 1e-5)
