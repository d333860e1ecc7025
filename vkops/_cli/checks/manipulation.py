"""Creation, and the copies that join and rearrange arrays."""

from collections.abc import Iterator

import numpy as np

import vkops as vk
from vkops._cli.checks import Check, sample
from vkops._dtypes import float32


def checks() -> Iterator[Check]:
    yield Check("arange", vk.arange(3, 100_000, 7), np.arange(3, 100_000, 7))
    yield Check("linspace", vk.linspace(-1, 2, 1001, dtype=float32), np.linspace(-1, 2, 1001), 1e-6)
    a = sample((131, 131))
    x = vk.asarray(a)
    yield Check("concat", vk.concat([x, x.T], 1), np.concat([a, a.T], 1))
    yield Check("pad", vk.pad(x, (2, 3), "reflect"), np.pad(a, (2, 3), "reflect"))
    yield Check("tril", vk.tril(x, 1), np.tril(a, 1))
